"""Each day's age, day of the week and weight, settled from what its rows tell."""

import numpy as np
import pandas as pd

from stsepr_mesa.core.arrays import NONE
from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.survey import PURPOSES
from stsepr_mesa.sources.diaries.days import own_draws

_WORK, _EDUCATION = PURPOSES.index("work"), PURPOSES.index("education")
_QUIETER = 0.7  # a day of the weekend has under this share of the commuters of any other
_ADULT = 18


def describe_people(days: pd.DataFrame, trips: pd.DataFrame, name: str, each_alone: bool) -> pd.DataFrame:
    """The columns of a `Survey`'s people that need no place or time. `each_alone`, weights are not scaled."""
    commutes = days.index.isin(trips.loc[trips["purpose"].isin([_WORK, _EDUCATION]), "person"])
    return days[["household", "respondent", "dwelling"]].assign(
        age=_ages(days, (trips["purpose"] == _WORK).mean() > 0.05, name, each_alone),
        weekday=_weekdays(days, pd.Series(commutes), name, each_alone),
        weight=_weights(days, name, each_alone),
    )


def _ages(days: pd.DataFrame, has_workers: bool, name: str, each_alone: bool) -> pd.Series:
    """Drawn within each respondent's band, which for most surveys is one year wide."""
    draws = own_draws(days[["within", "uid"]])
    ages = days["youngest"] + np.floor(draws * (days["oldest"] - days["youngest"] + 1))
    if has_workers and ages.notna().any() and ages.quantile(0.9) < _ADULT:
        doubt = (
            f"{name}: people go to work, but hardly any is {_ADULT} or older. The ages are taken for codes"
        )
        advice = "Write them as years, or as bands such as 25-34."
        if each_alone:
            raise InputError(f"{doubt}. {advice}")
        note(f"{doubt}, and not used. {advice}")
        ages[:] = np.nan
    return ages.fillna(NONE).astype(int)


def _weekdays(days: pd.DataFrame, commutes: pd.Series, name: str, each_alone: bool) -> pd.Series:
    weekdays = days["weekday"].fillna(days["date"] % 7)
    if weekdays.isna().all() and (codes := days["weekday_code"].where(lambda n: n.between(0, 7))).count():
        if each_alone or (weekdays := _decoded(codes, commutes, name)).isna().all():
            raise InputError(
                f"{name} gives the day of the week as numbers "
                f"({', '.join(f'{code:g}' for code in np.unique(codes.dropna()))}), which may count from "
                "Sunday or from Monday. Write names such as mon, or give a column of dates."
            )
    elif weekdays.isna().all() and days["day"].nunique() == 7 and days["day"].max() <= 7:
        weekdays = _decoded(days["day"], commutes, name)  # or else they count the days of a week's diary
        if each_alone and weekdays.notna().any():
            raise InputError(
                f"{name}: a release must not guess what its days' numbers mean. Write names such as mon."
            )
    return weekdays.fillna(weekdays.groupby(days["household"]).transform("first")).fillna(NONE).astype(int)


def _decoded(codes: pd.Series, commutes: pd.Series, name: str) -> pd.Series:
    """Agencies count from Sunday or Monday, and from 0 or 1. All NaN unless the commuters show which."""
    rates = commutes.groupby(codes % 7).mean()
    saturday = np.nan
    if len(rates) == 7:
        quietest = int(np.argmin(rates.to_numpy() + np.roll(rates, -1)))
        weekend = rates.index.isin([quietest, (quietest + 1) % 7])
        if quietest in (5, 6, 0) and rates[weekend].max() < _QUIETER * rates[~weekend].min():
            saturday, reason = quietest, "few people go to work or school on two of the days"
    elif len(rates) == 5 and codes.max() - codes.min() == 4 and rates.min() > _QUIETER * rates.max():
        saturday, reason = codes.max() + 1, "people go to work or school on all five days"
    weekdays = (codes - saturday + 5) % 7
    if weekdays.notna().any():
        note(f"{name}: day {codes[weekdays == 0].iloc[0]:g} of the week is read as Monday, since {reason}.")
    return weekdays


def _weights(days: pd.DataFrame, name: str, each_alone: bool) -> pd.Series:
    """A household's weight may stand in only one of its rows."""
    weights = days["weight"].fillna(days["weight"].groupby(days["household"]).transform("mean"))
    if weights.max() == 0:
        raise InputError(f"{name}: every weight is 0.")
    if weights.notna().any() and (unweighted := weights.isna().sum()):
        note(f"{name}: {unweighted:,} of the days have no weight, and get the average one.")
    if not each_alone:
        weights = (weights / weights.mean()).fillna(1.0)
    # A weight that a person has on each of their days is theirs, however many days they gave.
    own = weights.groupby(days["respondent"])
    if each_alone:
        return weights / own.transform("size").where(own.transform("nunique") == 1, 1)
    if (own.nunique() == 1).all():
        weights = weights / own.transform("size")
    return weights / weights.mean()
