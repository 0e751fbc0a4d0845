"""What a run takes from other cities' profiles, where its own data cannot show it."""

from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.fitting.fitters import TIMING_FITS, needed_fits
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.scenario import BUNDLED, Scenario

DAY_FITS = ("days", "commutes")
WHOLE_DAYS = "whole days"
_FROM_NEW_YORK = {"bursty": "the times of moves", "habits": "the habits of exploring and travelling"}
_NOT_PEOPLE = ("vehicle", "camera")  # kinds of records behind which there is no day to fill in


class Lender(NamedTuple):
    """A survey's profile, and what to call it."""

    profile: Profile
    name: str


@cache
def _santiago() -> Lender:
    return Lender(Profile.load(BUNDLED / "santiago.profile.json"), "Santiago's travel survey of 2012")


def lender_of_days(scenario: Scenario) -> Lender:
    """`timing_from` if that is a survey's profile, and otherwise Santiago's."""
    if scenario.timing_from and "days" in (profile := Profile.load(scenario.timing_from)).fits:
        return Lender(profile, Path(scenario.timing_from).name)
    return _santiago()


def lent_fits(scenario: Scenario, wanted: set[str]) -> dict[str, Any]:
    """The fits of records that are borrowed: those of `timing_from`, or with no data at all New York's."""
    no_data = scenario.records is None and scenario.profile is None
    lent = Profile.load(scenario.timing_from).fits if scenario.timing_from else {}
    if lent and "days" not in lent:
        if missing := (wanted & {*TIMING_FITS, *(["habits"] if no_data else [])}) - lent.keys():
            raise InputError(
                f"timing_from = {scenario.timing_from} has no {min(missing)!r} fit to lend. "
                "`stsepr fit` writes a profile with every fit."
            )
        return lent
    needed = wanted & _FROM_NEW_YORK.keys()
    if not no_data or not needed or ("commutes" in wanted and _may_follow_a_survey(scenario)):
        return {}
    what = " and ".join(words for name, words in _FROM_NEW_YORK.items() if name in needed)
    note(
        f"There are no records, so {what} are borrowed from New York's check-ins of 2012. "
        "timing_from names another profile."
    )
    lent = Profile.load(BUNDLED / "nyc.profile.json").fits
    return {name: lent[name] for name in needed}


def _may_follow_a_survey(scenario: Scenario) -> bool:
    return scenario.scheduler == "survey" or (
        WholeDays.applies(scenario) and "scheduler" not in scenario.given
    )


def suited(scenario: Scenario, profile: Profile, scheduled: bool) -> Scenario:
    """The settings that the profile allows. Without `scheduled`, someone else says when people move.

    With no records to imitate, the default model's people live a survey's days, and each stay is a record.
    """
    changes: dict[str, Any] = {}
    if not scheduled or profile.kind in _NOT_PEOPLE:
        changes["whole_days"] = False
        if not scheduled and scenario.scheduler == "survey":
            changes["scheduler"] = "bursty"
    elif profile.reference is None and "bursty" not in profile.fits and _may_follow_a_survey(scenario):
        changes["scheduler"] = "survey"
    unfitted = profile.kind == "survey" or changes.get("scheduler", scenario.scheduler) == "survey"
    if unfitted and "habits" not in profile.fits:  # one day of each person shows no returns
        fitted = [key for key in ("rho", "gamma", "alpha", "loyalty") if getattr(scenario, key) is None]
        changes |= {key: Scenario.model_fields[key].default for key in fitted}
        changes |= {"exploration": "gravity"} if scenario.exploration == "fitted" else {}
    if profile.kind == "survey" and profile.relevance is None and "relevance" not in scenario.given:
        changes["relevance"] = "clustered"  # as for any bare map
    scenario = scenario.model_copy()
    scenario.__dict__.update(changes)  # not marked as given
    if profile.kind == "survey" and (
        missing := needed_fits(scenario, scheduled) - {*profile.fits, "history"}
    ):
        timing = ', or borrow the times of check-ins with timing_from = "nyc"' * (missing <= set(TIMING_FITS))
        raise InputError(
            f"{scenario.model} learns {min(missing)!r} from records that follow people over dates, and a "
            f"survey has one day of each. Leave out the model to live the survey's days{timing}."
        )
    return scenario


def with_days(scenario: Scenario, profile: Profile) -> tuple[dict[str, Any], dict[str, str]]:
    """The fits for a run, and by part of a day the survey that it is borrowed from. A note says the same."""
    if not WholeDays.applies(scenario):
        return profile.fits, {}
    fits, borrowed = profile.fits, profile.borrowed
    if "days" not in fits or (scenario.profile and scenario.timing_from):
        lender = lender_of_days(scenario)
        if "days" not in fits or lender is not _santiago():
            fits, borrowed = (
                fits | {name: lender.profile.fits[name] for name in DAY_FITS},
                {WHOLE_DAYS: lender.name},
            )
    if WHOLE_DAYS in borrowed and profile.complete and scenario.scheduler == "bursty":
        borrowed = dict.fromkeys(("ages", "purposes", "modes", "travel times"), borrowed[WHOLE_DAYS])
        note(f"The records are whole stays, so no others are added. Borrowed: {describe(borrowed)}.")
    elif WHOLE_DAYS in borrowed:
        between = "Between the records, people's" if scenario.scheduler == "bursty" else "People's"
        note(
            f"{between} days are borrowed from {borrowed[WHOLE_DAYS]}: ages, work and study, outings, modes "
            "and travel times. timing_from names another survey's profile."
        )
    elif borrowed:
        note(f"The survey does not show everything. Borrowed: {describe(borrowed)}.")
    return fits, borrowed


def describe(borrowed: dict[str, str]) -> str:
    """In a few words."""
    return "; ".join(
        f"{', '.join(part for part in borrowed if borrowed[part] == name)}, from {name}"
        for name in dict.fromkeys(borrowed.values())
    )
