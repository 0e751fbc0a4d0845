"""Checks of a stored fit. Compiled code trusts its sizes and signs."""

from typing import Any

import numpy as np

TINY, HUGE = 1e-12, 1e30  # a product of a few such values is still a number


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
