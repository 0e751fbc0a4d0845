"""What `sts-epr-plus` learns of where people go."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.checks import TINY, require, require_shares
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.movement.attraction import HOME_GROUPS
from stsepr_mesa.movement.tree import ring_between
from stsepr_mesa.space.rings import RINGS

WAITS = (10 * 60, HOUR, 4 * HOUR, 16 * HOUR)  # the edges between classes of wait
WAIT_CLASSES = len(WAITS) + 1
RHO_VALUES = np.array(
    [0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.5, 1.9, 2.4, 3]
)
# Shares of the people, from the least active. The busiest few leave most records, and explore least.
ACTIVITY_EDGES = (0.25, 0.5, 0.7, 0.85, 0.95)
ACTIVITY_GROUPS = len(ACTIVITY_EDGES) + 1


class Habits(NamedTuple):
    """How people explore, and how distance deters them. It names no place, so any city can borrow it."""

    rho_shares: np.ndarray  # by activity group, the share of people with each of `RHO_VALUES`
    gamma: np.ndarray
    alpha: np.ndarray
    loyalty: np.ndarray
    near: np.ndarray  # by class of wait and ring
    back: np.ndarray
    wait_shares: np.ndarray  # of moves, in each class of wait
    ranges: np.ndarray  # by range and ring
    range_shares: np.ndarray  # by activity group and home group, the share of people with each range

    @property
    def rho(self) -> float:
        """The population's mean."""
        return float(np.diff((0, *ACTIVITY_EDGES, 1)) @ self.rho_shares @ RHO_VALUES)

    def check(self, tiles: int) -> None:
        """Refuse tables that the sampler cannot take."""
        ranges = min(self.ranges.size // RINGS, 256)  # a person's range is one byte
        require_shares(self, "rho_shares", (ACTIVITY_GROUPS, len(RHO_VALUES)))
        require_shares(self, "wait_shares", (WAIT_CLASSES,))
        for name, rows in (("near", WAIT_CLASSES), ("back", WAIT_CLASSES), ("ranges", ranges)):
            if (np.diff(require(self, name, (rows, RINGS), TINY, 1)) > 0).any():
                raise ValueError(f"its {name} rises with distance")
        require_shares(self, "range_shares", (ACTIVITY_GROUPS, HOME_GROUPS, ranges))
        for name, high in {"gamma": 10, "alpha": 1, "loyalty": 4}.items():
            require(self, name, (), high=high)


@kernel
def _fill_rings(tiles: np.ndarray, a: np.ndarray, b: np.ndarray, rings: np.ndarray) -> None:
    for pair in range(len(rings)):
        rings[pair] = ring_between(tiles[a[pair]], tiles[b[pair]])


def rings_between(tiles: np.ndarray, a: np.ndarray, b: np.ndarray) -> np.ndarray:
    """`ring_between` for pairs of tile numbers."""
    rings = np.empty(len(a), np.int64)
    _fill_rings(tiles, np.array(a, np.int64), np.array(b, np.int64), rings)
    return rings
