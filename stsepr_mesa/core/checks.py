"""Checks of what is stored. Compiled code trusts a fit's sizes and signs."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np

from stsepr_mesa.core.messages import InputError

TINY, HUGE = 1e-12, 1e30  # a product of a few such values is still a number


def require_format(stored: Mapping[str, Any], name: str, newest: int, path: str | Path) -> None:
    """Raise a ValueError for another kind of file, and an InputError for one from a later release."""
    if stored["format"] != name:
        raise ValueError("it is another kind of file")
    if stored["version"] > newest:
        raise InputError(
            f"{path} has version {stored['version']}, and this release reads up to version {newest}. "
            "Upgrade stsepr-mesa."
        )


def require(fit: Any, name: str, shape: tuple[int, ...], low: float = 0, high: float = HUGE) -> np.ndarray:
    """Raise a ValueError unless a fit's array has this shape, and values within these bounds."""
    values = getattr(fit, name)
    if values.shape != shape:
        raise ValueError(f"its {name} has the shape {values.shape}, not {shape}")
    if ((values < low) | (values > high)).any():
        raise ValueError(f"its {name} is not between {low:g} and {high:g}")
    return values


def require_shares(fit: Any, name: str, shape: tuple[int, ...]) -> None:
    """The same, for shares that add up to 1."""
    if not np.allclose(require(fit, name, shape, high=1).sum(axis=-1), 1, atol=0.01):
        raise ValueError(f"its {name} do not add up to 1")
