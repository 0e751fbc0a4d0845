"""One person, in words and tile numbers."""

from collections import Counter
from collections.abc import Mapping
from itertools import groupby
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.app.lives import lives_since
from stsepr_mesa.core.clock import DAY, HOUR
from stsepr_mesa.data.survey import MODES, PURPOSES
from stsepr_mesa.engine.tables import move_table
from stsepr_mesa.metrics.kinds import FEWEST_DAYS
from stsepr_mesa.person import Person

_TRAIL, _PAST, _FUTURE, _PLACES, _FRIENDS = 12, 5, 2, 5, 100
_DAYS, _HOUSEMATES = 2, 20
_NAMED = ("work", "education", "shop", "leisure")  # purposes that the diary gives in words
_BY = {"walk": " on foot", "bike": " by bike", "car": " by car", "transit": " by transit"}
_DEEDS = {
    "start": "Started at home",
    "home": "Went home",
    "work": "Went to work",
    "study": "Went to school or college",
    "hop": "Hopped to the next place",
    "stay": "Stayed in the same place",
    "individual_exploration": "Explored a new place",
    "individual_return": "Returned to a familiar place",
    "social_exploration": "Explored a place that friend {friend} visits",
    "social_return": "Returned to a place shared with friend {friend}",
}
_OBSTACLES = {
    "individual_exploration": "no new place could be reached",
    "individual_return": "there was no other familiar place to go to",
    "social_exploration": "friend {friend} had no new place to offer",
    "social_return": "no place shared with friend {friend} was available",
}


def decision(action: str, corrected_from: str | None, friend: str | None) -> str:
    """A move as a sentence. `friend` is who was asked in the latest social action."""
    deed = _DEEDS.get(action, _words(action).capitalize())
    if friend is None and action.startswith("social"):  # a subclass chose the place without asking anyone
        deed = f"Made a {_words(action)}"
    if corrected_from == action:
        deed += ", after waiting for one to come within reach"
    elif corrected_from:
        friendless = friend is None and corrected_from.startswith("social")
        obstacle = "there was no friend to ask" if friendless else _OBSTACLES.get(corrected_from)
        deed += f"; corrected from {_words(corrected_from)}, as {obstacle or 'it had no candidate'}"
    return deed.format(friend=friend) + "."


def portrait(person: Person) -> dict[str, Any]:
    """What the Person panel shows: the latest decision, days, diary, places, household and friends."""
    model, diary, whole_days = person.model, person.diary, person.model.simulation.setup.whole_days
    made = int(diary["action"].notna().sum())
    last, tiles = diary.iloc[made - 1], diary["tile"].iloc[:made]
    # In whole days the location vector leaves out work and errands, and holds places from before the run.
    arrivals = (tile for tile, _ in groupby(tiles.tolist()))
    visits = Counter(arrivals if whole_days else person.visits)
    from_home = model.space.distances_km(person.home)

    def place(tile: int) -> str:
        return "home" if tile == person.home else f"{from_home[tile]:.1f} km, tile {model.tiles.ids[tile]}"

    def visited(entry: Any) -> str:
        if entry.purpose not in _NAMED:
            return place(entry.tile)
        return f"{entry.purpose}, {'near home' if entry.tile == person.home else place(entry.tile)}"

    def planned(entry: Any) -> str:
        return entry.purpose if entry.purpose in _NAMED else entry.trip.replace("away", "an outing")

    deed = last["action"]
    if (deed, last["purpose"]) == ("work", "education"):
        deed = "study"
    elif deed == "hop" and last["tile"] == diary["tile"].iloc[made - 2]:
        deed = "stay"
    ties = model.network.G[person.uid]
    friends = sorted(person.friends, key=lambda friend: -ties[friend.uid]["weight"])
    return {
        "uid": person.uid,
        "index": person.index,
        "home": person.home,
        "home_id": str(model.tiles.ids[person.home]),
        "action": last["action"],
        "purpose": last["purpose"] if whole_days else None,
        "under_way": _under_way(person),
        "decision": decision(
            deed,
            None if pd.isna(last["corrected_from"]) else last["corrected_from"],
            None if person.contact is None else person.contact.uid,
        ),
        "about": _about(person.attributes),
        "household": _household(person),
        "days": _days(person),
        "trail": tiles.iloc[-_TRAIL:].tolist(),
        "diary": [
            {
                "time": f"{_date(entry.datetime)}, {entry.datetime:%H:%M}",
                "action": None,
                "place": f"planned: {planned(entry)}",
            }
            if pd.isna(entry.action)
            else {
                "time": f"{_date(entry.datetime)}, {entry.datetime:%H:%M}",
                "action": entry.action,
                "purpose": entry.purpose if whole_days else None,
                "place": visited(entry),
            }
            for entry in diary.iloc[max(0, made - _PAST) : made + _FUTURE].itertuples()
        ],
        "known": len(visits),
        "places": [
            {"tile": tile, "place": place(tile), "visits": count}
            for tile, count in visits.most_common(_PLACES)
        ],
        "degree": len(friends),
        "too_early": model.simulation.now - model.clock.start < FEWEST_DAYS * DAY,  # to tell who is alike
        "friends": [
            {"uid": friend.uid, "index": friend.index, "similarity": ties[friend.uid]["weight"]}
            for friend in friends[:_FRIENDS]
        ],
    }


def _under_way(person: Person) -> str:
    """The trip that they are on, if any."""
    run = person.model.simulation
    lives = lives_since(run, run.now, slice(person.index, person.index + 1))
    if lives.arrival[-1] <= run.now:
        return ""
    mode = _BY.get(MODES[lives.mode[-1] - 1], "") if lives.mode[-1] else ""
    return f"On the way{mode}, arriving at {person.model.clock.timestamps(lives.arrival[-1:])[0]:%H:%M}."


def _days(person: Person) -> list[dict[str, Any]]:
    """The latest days so far, each with its stays, trips and records at their hours on the wall clock."""
    run, clock = person.model.simulation, person.model.clock
    lives = lives_since(run, run.now - _DAYS * DAY - HOUR, slice(person.index, person.index + 1))

    def wall(seconds: Any) -> pd.DatetimeIndex:
        return clock.timestamps(np.clip(seconds, clock.start, run.now)).tz_localize(None)

    stays = zip(wall(lives.arrival), wall(lives.leaving), lives.purpose, strict=True)
    trips = zip(wall(lives.departure)[1:], wall(lives.arrival)[1:], lives.mode[1:], strict=True)
    spans = [(begins, ends, PURPOSES[purpose], "") for begins, ends, purpose in stays]
    spans += [(begins, ends, "travel", MODES[mode - 1] if mode else "") for begins, ends, mode in trips]
    records = move_table(run, slice(person.index, person.index + 1), names=["datetime", "action"])
    recorded = records["datetime"][records["action"] != "start"].dt.tz_localize(None)
    first, today = wall([clock.start, run.now - 1]).normalize()
    days = []
    for midnight in pd.date_range(max(first, today - pd.Timedelta(days=_DAYS - 1)), today):

        def hour(time: pd.Timestamp, midnight: pd.Timestamp = midnight) -> float:
            return float(np.clip((time - midnight).total_seconds() / HOUR, 0, 24))

        parts = sorted((hour(begins), hour(ends), doing, mode) for begins, ends, doing, mode in spans)
        days.append(
            {
                "date": _date(midnight),
                "spans": [part for part in parts if part[0] < part[1]],
                "records": [hour(time) for time in recorded[recorded.dt.normalize() == midnight]],
            }
        )
    return days


def _household(person: Person) -> list[dict[str, Any]] | None:
    """The others in it, or None if the model has no households."""
    people = person.model.simulation.setup.people
    if "household" not in people or not person.model.simulation.setup.whole_days:
        return None
    shared = (people["household"] == person.attributes["household"]).to_numpy(bool, na_value=False)
    return [
        {"uid": people["uid"].iloc[index], "index": index, "about": _about(people.iloc[index].to_dict())}
        for index in np.flatnonzero(shared)[:_HOUSEMATES].tolist()
        if index != person.index
    ]


def _about(attributes: Mapping[str, Any]) -> str:
    age, role = attributes.get("age"), attributes.get("role")
    return ", ".join([f"aged {age}"] * pd.notna(age) + [str(role)] * (pd.notna(role) and role != "other"))


def _date(time: pd.Timestamp) -> str:
    return f"{time:%a} {time.day} {time:%b}"


def _words(action: str) -> str:
    return action.replace("_", " ")
