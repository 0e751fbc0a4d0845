"""What a run takes from other cities' profiles, where its own data cannot show it."""

from functools import cache, lru_cache
from pathlib import Path
from typing import Any, NamedTuple

from stsepr_mesa.core.messages import InputError, note
from stsepr_mesa.data.files import existing
from stsepr_mesa.data.output import digest
from stsepr_mesa.data.survey import MODES
from stsepr_mesa.fitting.fitters import RIDES, TIMING_FITS, may_ride, needed_fits, without_rides
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.movement.whole_days import WholeDays
from stsepr_mesa.scenario import BUNDLED, Scenario

DAY_FITS = ("days", "commutes")
WHOLE_DAYS = "whole days"
_FROM_NEW_YORK = {"bursty": "the times of moves", "habits": "the habits of exploring and travelling"}
_NEW_YORK = "New York's check-ins of 2012"
_NOT_PEOPLE = ("vehicle", "camera")  # kinds of records behind which there is no day to fill in


class Lender(NamedTuple):
    """Another city's profile, and what to call it."""

    profile: Profile
    name: str


@cache
def _santiago() -> Lender:
    return Lender(Profile.load(BUNDLED / "santiago.profile.json"), "Santiago's travel survey of 2012")


@lru_cache(1)
def _lender_in(path: Path, _content: str) -> Lender:
    return Lender(Profile.load(path), path.name)


def _named_lender(scenario: Scenario, of_days: bool) -> Lender | None:
    """`timing_from`, if it lends a survey's days, or else the times of records. It is parsed once."""
    if scenario.timing_from is None:
        return None
    lender = _lender_in(scenario.timing_from, digest(existing(scenario.timing_from)))
    return lender if ("days" in lender.profile.fits) == of_days else None


def lender_of_days(scenario: Scenario) -> Lender:
    """`timing_from` if that is a survey's profile, and otherwise Santiago's."""
    return _named_lender(scenario, of_days=True) or _santiago()


def lent_fits(scenario: Scenario, wanted: set[str]) -> dict[str, Any]:
    """The fits of records that are borrowed: those of `timing_from`, or with no data at all New York's."""
    no_data, wanted = _has_no_data(scenario), without_rides(wanted)
    if lender := _named_lender(scenario, of_days=False):
        lent = lender.profile.fits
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
    note(f"There are no records, so {what} are borrowed from {_NEW_YORK}. timing_from names another profile.")
    lent = Profile.load(BUNDLED / "nyc.profile.json").fits
    return {name: lent[name] for name in needed}


def _has_no_data(scenario: Scenario) -> bool:
    return scenario.records is None and scenario.profile is None


def _lent_timing(scenario: Scenario, profile: Profile) -> dict[str, str]:
    """What the run uses of `lent_fits`, and whose it is."""
    lender, no_data = _named_lender(scenario, of_days=False), _has_no_data(scenario)
    used = without_rides(needed_fits(scenario)) & profile.fits.keys() if lender or no_data else set()
    name, parts = lender.name if lender else _NEW_YORK, {}
    if used & set(TIMING_FITS):
        parts[_FROM_NEW_YORK["bursty"]] = name
    if "habits" in used and profile.reference is None:  # with records, they are the city's own
        parts[_FROM_NEW_YORK["habits"]] = name
    return parts


def _may_follow_a_survey(scenario: Scenario) -> bool:
    return scenario.scheduler == "survey" or (
        WholeDays.applies(scenario) and "scheduler" not in scenario.given
    )


def suited(scenario: Scenario, profile: Profile, scheduled: bool) -> Scenario:
    """The settings that the profile allows. Without `scheduled`, someone else says when people move.

    With no records to imitate, the default model's people live a survey's days, and each stay is a record.
    Where the records are trips, they ride.
    """
    changes: dict[str, Any] = {}
    if not scheduled or profile.kind in _NOT_PEOPLE:
        changes["whole_days"] = False
        if not scheduled and scenario.scheduler in ("survey", RIDES):
            changes["scheduler"] = "bursty"
    elif profile.reference is None and "bursty" not in profile.fits and _may_follow_a_survey(scenario):
        changes["scheduler"] = "survey"
    if scheduled and _rides(scenario, profile):
        changes |= _for_rides(scenario, profile)
    scheduler = changes.get("scheduler", scenario.scheduler)
    # One day of each person shows no returns, and riders choose their stations by habits of their own.
    unfitted = profile.kind == "survey" or scheduler == "survey" or RIDES in profile.fits
    if scheduler == RIDES or (unfitted and "habits" not in profile.fits):
        fitted = [key for key in ("rho", "gamma", "alpha", "loyalty") if getattr(scenario, key) is None]
        changes |= {key: Scenario.model_fields[key].default for key in fitted}
        changes |= {"exploration": "gravity"} if scenario.exploration == "fitted" else {}
    if profile.kind == "survey" and profile.relevance is None and "relevance" not in scenario.given:
        changes["relevance"] = "clustered"  # as for any bare map
    scenario = scenario.model_copy()
    scenario.__dict__.update(changes)  # not marked as given
    if profile.kind == "survey" and (
        missing := without_rides(needed_fits(scenario, scheduled)) - {*profile.fits, "history"}
    ):
        timing = ', or borrow the times of check-ins with timing_from = "nyc"' * (missing <= set(TIMING_FITS))
        raise InputError(
            f"{scenario.model} learns {min(missing)!r} from records that follow people over dates, and a "
            f"survey has one day of each. Leave out the model to live the survey's days{timing}."
        )
    return scenario


def _rides(scenario: Scenario, profile: Profile) -> bool:
    by_itself = may_ride(scenario) and RIDES in profile.fits and not _named_lender(scenario, of_days=False)
    if scenario.scheduler == RIDES and RIDES not in profile.fits:
        raise InputError(
            f'scheduler = "{RIDES}" learns from the entries and exits of min_people people or more. Give '
            "such records, or their profile from `stsepr fit`."
        )
    return by_itself or scenario.scheduler == RIDES


def _for_rides(scenario: Scenario, profile: Profile) -> dict[str, Any]:
    if idle := [key for key in ("rho", "gamma", "alpha", "loyalty") if scenario.given.get(key) is not None]:
        note(f'{idle[0]} has no effect on rides. With scheduler = "bursty" it has, but taps are not paired.')
    mode = scenario.ride_mode or ("car" if profile.kind == "camera" else MODES[int(profile.fits[RIDES].mode)])
    guess = f" Their speed suggests the mode {mode}; ride_mode sets another."
    note(
        "The records are trips, so people ride from an entry to an exit."
        + guess * (scenario.ride_mode is None and profile.kind != "camera")
    )
    return {"scheduler": RIDES, "ride_mode": mode}


def with_days(scenario: Scenario, profile: Profile) -> tuple[dict[str, Any], dict[str, str]]:
    """The fits for a run, and for each part that is borrowed its lender. A note says what the days borrow."""
    fits, borrowed, timing = profile.fits, profile.borrowed, _lent_timing(scenario, profile)
    if not WholeDays.applies(scenario):
        return fits, timing
    if "days" not in fits or (scenario.profile and _named_lender(scenario, of_days=True)):
        lender = lender_of_days(scenario)
        fits, borrowed = (
            fits | {name: lender.profile.fits[name] for name in DAY_FITS},
            {WHOLE_DAYS: lender.name},
        )
    if WHOLE_DAYS in borrowed and profile.complete and scenario.scheduler == "bursty":
        borrowed = dict.fromkeys(("ages", "purposes", "modes", "travel times"), borrowed[WHOLE_DAYS])
        note(f"The records are whole stays, so no others are added. Borrowed: {describe(borrowed)}.")
    elif WHOLE_DAYS in borrowed:
        between = "People's" if scenario.scheduler == "survey" else "Between the records, people's"
        note(
            f"{between} days are borrowed from {borrowed[WHOLE_DAYS]}: ages, work and study, outings, modes "
            "and travel times. timing_from names another survey's profile."
        )
    elif borrowed:
        note(f"The survey does not show everything. Borrowed: {describe(borrowed)}.")
    return fits, timing | borrowed


def describe(borrowed: dict[str, str]) -> str:
    """In a few words."""
    return "; ".join(
        f"{', '.join(part for part in borrowed if borrowed[part] == name)}, from {name}"
        for name in dict.fromkeys(borrowed.values())
    )
