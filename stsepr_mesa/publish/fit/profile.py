"""The profile of a release, which is made of public facts and noisy sums alone."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from stsepr_mesa.core.messages import Progress
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.publish.fit import day_queries, days, ride_queries, rides, visit_queries, visits
from stsepr_mesa.publish.fit.measured import Fitted, Measured
from stsepr_mesa.publish.public import Public
from stsepr_mesa.publish.queries import Budget
from stsepr_mesa.sources.settings import Kind


class Form(NamedTuple):
    """How one form of data is measured, and then fitted."""

    unit: str  # of privacy
    measure: Callable[[Public, Budget], Measured]
    fit: Callable[[Public, Measured, int, Progress], Fitted]


VISITS = Form("person", visit_queries.measure, visits.fit)
RIDES = Form("person", ride_queries.measure, rides.fit)
DAYS = Form("household", day_queries.measure, days.fit)
DAYS_OF_PERSONS = Form("person", partial(day_queries.measure, of_households=False), days.fit)


def profile_of(public: Public, kind: Kind, measured: Measured, fitted: Fitted) -> Profile:
    """It holds no histograms to compare with, and nothing of the files' layout."""
    period = public.start, public.days, public.timezone
    return Profile(
        fitted.tiles, fitted.relevance, measured.people, *period, fitted.graph, fitted.fits, None, kind=kind
    )
