"""Schedulers say why and when people move. Each file here holds one; see docs/reference/extending.md."""

from stsepr_mesa.core.components import discover
from stsepr_mesa.schedulers.base import BulkScheduler

SCHEDULERS = discover(__name__, BulkScheduler)  # type: ignore[type-abstract]
