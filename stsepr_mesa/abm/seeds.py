"""Which seed a model has, in Mesa's terms."""

import inspect
from typing import Any

import numpy as np
from mesa import batchrunner

from stsepr_mesa.core.messages import InputError


def seed_from(rng: Any, seed: Any, own: int) -> Any:
    """`rng` or `seed`. With neither: None, or in a `batch_run` the scenario's `own` + the iteration."""
    if rng is not None and seed is not None:
        raise InputError("Give rng or seed, not both.")
    given = seed if rng is None else rng
    if given is None:
        return own + replicate if (replicate := _replicate()) else None
    if isinstance(
        given, np.random.Generator | np.random.BitGenerator | np.random.SeedSequence | list | tuple
    ):
        return int(np.random.default_rng(given).integers(2**63))
    return given


def _replicate() -> int:
    """`batch_run` tells a model nothing of its iteration, and expects it to take a seed from the system."""
    frame = inspect.currentframe()
    while frame is not None:
        if frame.f_code is batchrunner._model_run_func.__code__:
            return frame.f_locals["iteration"]
        frame = frame.f_back
    return 0
