"""What the page calls things, and the library's messages in those words."""

import re
import traceback

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.scenario import Scenario

KINDS = {
    "check-ins": "Check-ins",
    "vehicle": "GPS fixes",
    "camera": "Camera passages",
    "payment": "Trips or taps",
    "cellular": "Phone towers",
    "survey": "Travel survey",
}
FILES = {
    "records": "Records",
    "friends": "Friendships",
    "stations": "Stations",
    "persons": "Persons",
    "zones": "Zones",
    "commutes": "Commutes",
}
_TITLES = FILES | {
    "rho": "rho (ρ)",
    "gamma": "gamma (γ)",
    "alpha": "alpha (α)",
    "rsl": "Relevant starting places",
    "by_degree": "Popular friends",
    "wrap": "Wrap the diary",
    "speed": "Speed limit",
    "memory_days": "Forgetting",
    "n_max": "n_max",
    "n_w": "n_w",
    "kind": "Kind of data",
    "timezone": "Time zone",
    "day_first": "Order of dates",
    "keep_ids": "Keep the real ids",
    "min_people": "Fewest people at a place",
    "max_speed": "Highest speed",
    "max_trip": "Longest trip",
    "h3_resolution": "H3 resolution",
}
_PLANS = {"closures": "Closure", "curfews": "Curfew", "reduced_activity": "Fewer trips"}
# Keys that are ordinary words too count only where a message uses them as keys.
_WORDS = "kind|stations|encoding|columns|persons|zones|purposes|modes|trust|dwell|pause|tiling"
_KEYS = (
    "timezone|recorded_in|day_first|keep_ids|min_people|max_speed|max_trip|entry_value|station_columns|"
    "zone_columns|dwell_radius|camera_radius|tile_size|tile_count|h3_resolution|cell_radius"
)
_KIND = f'"({"|".join(KINDS)})"'
_NO_FILE = r"(?![\w-]|\.\w)"
_PHRASES = [
    (rf", such as (?:{_WORDS}|{_KEYS}) = \{{[^}}]*\}}|(?<=setting): columns = \{{[^}}]*\}}", lambda _: ""),
    (r"(?:Set|set) day_first to true or false", lambda found: f"{found[0][:3]} “{title_of('day_first')}”"),
    (rf"\bin the ({_WORDS}|{_KEYS}) setting", lambda found: f"under “{title_of(found[1])}”"),
    (rf": kind = {_KIND}", lambda _: ""),
    (rf"(?<=as )kind = {_KIND}", lambda found: f"“{KINDS[found[1]]}”"),
    (rf"\b([Ss]et) kind = {_KIND}", lambda found: f"{found[1]} “{title_of('kind')}” to “{KINDS[found[2]]}”"),
    (_KIND, lambda found: f"“{KINDS[found[1]]}”"),
    (
        rf"(?:(?<=[Ss]et )|(?<=kind and )|(?<=lng in ))({_WORDS}){_NO_FILE}|\b({_WORDS})(?= = | needs )"
        rf"|(?<![\w.-])({_KEYS}){_NO_FILE}",
        lambda found: f"“{title_of(found[found.lastindex])}”",
    ),
    (rf"^({'|'.join(Scenario.model_fields)})(?= = )", lambda found: f"“{title_of(found[1])}”"),
    (r"(?<=”) = |(?<=” )= ", lambda _: " "),
    (rf"^({'|'.join(_PLANS)}), number (\d+),?", lambda found: f"{_PLANS[found[1]]} {found[2]}"),
    (r"(?<=\.) timing_from names another [^.]*\.|; ride_mode sets another", lambda _: ""),  # it has neither
    (r'^\w+ with purpose = "(\w+)"', lambda found: f"An intervention for {found[1]}"),
    (r"until must come after from", lambda _: "“Until” must come after “From”"),
    (r"(?<![\w.])\d+\.\d{10,}\b", lambda found: f"{float(found[0]):.3g}"),
]
_QUOTED = re.compile(r"((?<!\w)'[^']*'(?!\w))")  # the user's own text, as messages show it


def title_of(key: str) -> str:
    """The label of a setting's control."""
    return _TITLES.get(key, key.replace("_", " ").capitalize())


def plan_title(key: str, number: int) -> str:
    """The heading of an intervention, such as "Closure 1"."""
    return f"{_PLANS.get(key, title_of(key))} {number + 1}"


def in_page_words(message: str) -> str:
    """A message that was written for a scenario file, naming the page's controls in place of its keys."""
    parts = _QUOTED.split(message)
    for pattern, replacement in _PHRASES:
        parts[::2] = [re.sub(pattern, replacement, part) for part in parts[::2]]
    return "".join(parts)


def explain(error: BaseException) -> str:
    """What the page says of a failure. One that is not the user's doing goes to the console too."""
    if isinstance(error, InputError):
        return in_page_words(str(error))
    traceback.print_exception(error)
    return f"That failed, and nothing was changed. {type(error).__name__}: {error}"
