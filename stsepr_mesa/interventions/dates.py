"""An intervention's dates in words."""

from datetime import datetime

from stsepr_mesa.interventions.base import Intervention


def written(time: datetime) -> str:
    """As a scenario file would have it, with no time at midnight."""
    return f"{time:%Y-%m-%d %H:%M}".removesuffix(" 00:00")


def dates(each: Intervention) -> str:
    """When it is in force, as a phrase."""
    since = written(each.from_) if each.from_ else "the start"
    return f"from {since} until {written(each.until) if each.until else 'the end'}"
