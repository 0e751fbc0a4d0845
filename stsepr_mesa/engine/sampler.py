"""The arrays from which explorers draw tiles."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from stsepr_mesa.parameters import Parameters
from stsepr_mesa.rules.gravity import build_blocks
from stsepr_mesa.rules.laws import ring_table
from stsepr_mesa.rules.state import TILE
from stsepr_mesa.rules.tree import build_tree
from stsepr_mesa.space.sphere import unit_vectors
from stsepr_mesa.space.tessellation import Tessellation

Mapper = Callable[[Callable[[Any], Any], Iterable[Any]], Iterable[Any]]  # `map`, or a pool's


def tile_rows(tessellation: Tessellation) -> np.ndarray:
    tiles = np.zeros(len(tessellation), TILE)
    tiles["x"], tiles["y"], tiles["z"] = unit_vectors(tessellation.lat, tessellation.lng).T
    return tiles


def build_sampler(
    given: Parameters,
    tessellation: Tessellation,
    relevance: np.ndarray,
    factor: np.ndarray | float,
    mapper: Mapper,
) -> dict[str, Any]:
    """Fields of `World`, with each tile's pull multiplied by `factor`."""
    tiles, weight = tile_rows(tessellation), relevance / relevance.max()
    # A relevance of 0 keeps explorers out even in models that otherwise ignore relevance.
    tiles["weight"] = factor * (weight if given.exploration in ("gravity", "fitted") else weight > 0)
    nodes, order = build_tree(tiles)
    by_laws = given.exploration == "fitted" and given.destination == "epr"
    exponent = 2.0 if by_laws else float(given.distance_exponent)
    blocks = build_blocks(tiles, nodes, order, exponent, not by_laws, mapper)
    return {
        "tiles": tiles,
        "nodes": nodes,
        "order": order,
        "cumulative": np.append(0, np.cumsum(tiles["weight"][order])),
        "blocks": blocks,
        "rings": ring_table(blocks if by_laws else blocks[:0]),
    }
