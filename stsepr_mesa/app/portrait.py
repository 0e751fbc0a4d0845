"""One person, in words and tile numbers."""

from collections import Counter
from typing import Any

import pandas as pd

from stsepr_mesa.person import Person

_TRAIL, _PAST, _FUTURE, _PLACES, _FRIENDS = 12, 5, 2, 5, 100
_ERRANDS = ("education", "shop", "leisure")  # purposes that the action does not tell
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
    """What the Person panel shows: the latest decision, diary, places and friends."""
    model, diary, visits = person.model, person.diary, Counter(person.visits)
    made = int(diary["action"].notna().sum())
    last = diary.iloc[made - 1]
    from_home = model.space.distances_km(person.home)

    def place(tile: int) -> str:
        return (
            "home" if tile == person.home else f"tile {model.tiles.ids[tile]}, {from_home[tile]:.1f} km out"
        )

    ties = model.network.G[person.uid]
    friends = sorted(person.friends, key=lambda friend: -ties[friend.uid]["weight"])
    return {
        "uid": person.uid,
        "index": person.index,
        "home": person.home,
        "home_id": str(model.tiles.ids[person.home]),
        "action": last["action"],
        "decision": decision(
            "study" if (last["action"], last["purpose"]) == ("work", "education") else last["action"],
            None if pd.isna(last["corrected_from"]) else last["corrected_from"],
            None if person.contact is None else person.contact.uid,
        ),
        "trail": diary["tile"].iloc[max(0, made - _TRAIL) : made].tolist(),
        "diary": [
            {
                "time": f"{entry.datetime:%a %d, %H:%M}",
                "action": None,
                "place": f"planned: {entry.purpose if entry.purpose in _ERRANDS else entry.trip}",
            }
            if pd.isna(entry.action)
            else {
                "time": f"{entry.datetime:%a %d, %H:%M}",
                "action": entry.action,
                "place": f"{entry.purpose}, " * (entry.purpose in _ERRANDS) + place(entry.tile),
            }
            for entry in diary.iloc[max(0, made - _PAST) : made + _FUTURE].itertuples()
        ],
        "known": len(visits),
        "places": [
            {"tile": tile, "place": place(tile), "visits": count}
            for tile, count in visits.most_common(_PLACES)
        ],
        "degree": len(friends),
        "friends": [
            {"uid": friend.uid, "index": friend.index, "similarity": ties[friend.uid]["weight"]}
            for friend in friends[:_FRIENDS]
        ],
    }


def _words(action: str) -> str:
    return action.replace("_", " ")
