"""What the columns of a census count, going by their names."""

import re
from collections.abc import Iterable
from itertools import pairwise
from typing import NamedTuple

from stsepr_mesa.core.messages import InputError
from stsepr_mesa.data.columns import plain, spellings
from stsepr_mesa.data.layers import RESIDENTS, total_of

_TOTALS = {
    "population": RESIDENTS,
    "households": total_of("households|hh|hhs|hogares|haushalte|menages"),
    "jobs": total_of("jobs|employment|emp|empleos|emplois|c000"),
    "school_places": total_of("schoolplaces|schoolseats|schoolcapacity|(school)?enroll?ment"),
    "college_places": total_of("(college|university)(places|seats|capacity|enroll?ment)"),
}
_VENUES = {
    "shop": "shop shopping store retail supermarket grocery groceries market marketplace mall boutique "
    "commodity homeimprovement convenience",
    "leisure": "leisure food restaurant cafe fastfood icecream pub bar nightlife entertainment cinema "
    "theatre theater museum culture sport gym park recreation tourism",
    "education": "education school kindergarten",
    "other": "other service health healthcare clinic hospital pharmacy pharmacies finance bank government "
    "religion church churches worship library libraries travelagency",
}
_VENUE_MARKS = {"poi", "pois", "venue", "venues", "amenity", "n", "num", "number", "of", "count"}
# Alone, these name a class of land, a group of people or a sector's jobs as often as a count of venues.
_VAGUE = {"other", "education", "health", "service", "services", "government", "finance", "religion", "food"}

_UNDER, _OVER = {"under", "below", "lt", "u"}, {"plus", "over", "older", "above", "more", "up", "p", "+"}
_AGE = {"age", "aged", "ages", "year", "years", "yr", "yrs", "y", "edad"}
_PERCENT = {"pct", "percent", "percentage", "share", "%"}
_SEXES = {
    "male": "m",
    "males": "m",
    "men": "m",
    "m": "m",
    "female": "f",
    "females": "f",
    "women": "f",
    "f": "f",
}
_FILLERS = {"pop", "population", "residents", "persons", "people", "total", "to", "and", "or", "old", "n"}
NO_END = 121  # years


class Band(NamedTuple):
    """The ages that a column counts."""

    first: int
    stop: int
    column: str
    sex: str = ""
    is_share: bool = False


def _words(name: str) -> list[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).replace("<", " under ")
    return re.findall(r"[^\W\d_]+|\d+|[+%]", spaced.casefold())


def total_columns(names: Iterable[str], kind: str) -> list[str]:
    """Those that may hold one of `TOTALS`. Our own name for it has no rivals."""
    found = [name for name in names if any(map(_TOTALS[kind].fullmatch, spellings(name)))]
    return [name for name in found if plain(name) == plain(kind)] or found


def purpose_of(name: str) -> str | None:
    """What the venues serve that a column such as `shops`, `n_cafes` or `poi_shop_clothes` counts."""
    words = _words(name)
    kind = [word for word in words if word not in _VENUE_MARKS]
    joined, is_marked = "".join(kind), len(kind) < len(words)
    if not is_marked and joined in _VAGUE:
        return None
    forms = {joined, joined.removesuffix("s"), *(kind[:1] if is_marked and kind[:1] == ["shop"] else [])}
    return next((purpose for purpose, usual in _VENUES.items() if forms & set(usual.split())), None)


def band_of(name: str, is_chosen: bool = False) -> Band | None:
    """From a name such as `age_0_17`, `5-9`, `under 18` or `65+`. If chosen, it may have any words."""
    words = _words(name)
    years, text = [int(word) for word in words if word.isdecimal()], {w for w in words if not w.isdecimal()}
    years = [year for year in years if year < 1900]  # not that of the census
    known = text <= _UNDER | _OVER | _AGE | _PERCENT | _FILLERS | _SEXES.keys()
    if not (known or is_chosen) or len(years) not in (1, 2) or years != sorted(years):
        return None
    if len(years) == 2:
        first, stop = years[0], years[1] + 1
    elif text & _UNDER:
        first, stop = 0, years[0] + ("and" in text or "or" in text)
    elif text & _OVER:
        first, stop = years[0], NO_END
    elif text & _AGE or is_chosen:
        first, stop = years[0], years[0] + 1
    else:
        return None
    sex = next((_SEXES[word] for word in words if word in _SEXES), "")
    return (
        Band(first, min(stop, NO_END), name, sex, bool(text & _PERCENT))
        if first < min(stop, NO_END)
        else None
    )


def in_sequence(bands: list[Band], source: str) -> list[Band]:
    """From the youngest, each ending where the next begins at the latest. Sexes give way to their totals."""
    bands = [band for band in bands if not band.is_share] or bands
    bands = sorted([band for band in bands if not band.sex] or bands)
    starts = sorted({band.first for band in bands})
    following = dict(pairwise(starts))
    # In 0-5, 5-10 the upper age belongs to the next band. A lone last age, as in age_65, has no end.
    bands = [
        band._replace(stop=band.stop - 1) if following.get(band.first) == band.stop - 1 else band
        for band in bands
    ]
    if len(starts) > 1 and all(band.stop == band.first + 1 for band in bands):
        bands = [band._replace(stop=following.get(band.first, NO_END)) for band in bands]
    for one, other in pairwise(bands):
        if other.first < one.stop and (one[:2] != other[:2] or one.sex == other.sex):
            raise InputError(
                f"{source}: the ages of {one.column!r} and {other.column!r} overlap. Name the bands to use, "
                f'as in zone_columns = {{ages = ["{one.column}", ...]}}.'
            )
    return bands
