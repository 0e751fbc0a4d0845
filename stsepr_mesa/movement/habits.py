"""What `sts-epr-plus` learns of where people go."""

from typing import NamedTuple

import numpy as np

from stsepr_mesa.core.checks import TINY, require, require_shares
from stsepr_mesa.core.clock import HOUR
from stsepr_mesa.core.draws import Stream, person_keys
from stsepr_mesa.core.jit import kernel
from stsepr_mesa.evidence.adversary import Trait, independent, normals
from stsepr_mesa.movement.attraction import HOME_GROUPS
from stsepr_mesa.movement.tree import ring_between
from stsepr_mesa.schedulers import temperament
from stsepr_mesa.schedulers.bursty_timing import RecordTiming
from stsepr_mesa.schedulers.usual_times import PARTS, TIMELINESS
from stsepr_mesa.space.rings import RINGS

WAITS = (10 * 60, HOUR, 4 * HOUR, 16 * HOUR)  # the edges between classes of wait
WAIT_CLASSES = len(WAITS) + 1
RHO_VALUES = np.array(
    [0, 0.02, 0.05, 0.1, 0.15, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.85, 1, 1.2, 1.5, 1.9, 2.4, 3]
)
# Shares of the people, from the least active. The busiest few leave most records, and explore least.
ACTIVITY_EDGES = (0.25, 0.5, 0.7, 0.85, 0.95)
ACTIVITY_GROUPS = len(ACTIVITY_EDGES) + 1
# The first two are a person's standing among their like. The others are in steps of their tables.
TRAITS = {
    "exploring": Trait(1, 0),
    "roaming": Trait(1),
    "loyalty": Trait(1, 0),
    "timeliness": Trait(1, 0),
    "nearness": Trait(1, 0),
}
PRIOR = independent(len(temperament.PRIOR) - 1, TRAITS)
UNFITTED = PRIOR * [1, 1, 0, 0, 0]  # people differ only as their groups' shares say


def causes_of(timing: RecordTiming | None, seed: int, people: np.ndarray) -> np.ndarray:
    """What the `TRAITS` of the people with these numbers come from: their timing's causes, and chance."""
    diaries, own = (person_keys(seed, stream, people) for stream in (Stream.DIARIES, Stream.HABITS))
    if timing is not None:
        return np.hstack([timing.causes(diaries), normals(own, len(TRAITS))])
    unknown = np.zeros((len(people), len(temperament.PRIOR) - 1 - len(temperament.TRAITS)))
    return np.hstack([unknown, normals(diaries, len(temperament.TRAITS)), normals(own, len(TRAITS))])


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
    timely: np.ndarray = np.ones(TIMELINESS)  # the pull of a known place, by how near its usual time is
    # By class of wait and part of the week. Times the mean of `timely` · `back` over the places that
    # someone knows, it multiplies the odds of a return.
    returning: np.ndarray = np.ones((WAIT_CLASSES, PARTS))
    # By class of wait, the chance that a move in the working day starts from work, where nobody saw them.
    from_work: np.ndarray = np.zeros(WAIT_CLASSES)
    company: np.ndarray = np.array(0.0)  # the chance to join a friend who has just gone somewhere
    temperament: np.ndarray = UNFITTED  # the loadings of `TRAITS`
    mean_rho: np.ndarray = np.array(0.0)  # where those move it

    @property
    def rho(self) -> float:
        """The population's mean."""
        return float(self.mean_rho or np.diff((0, *ACTIVITY_EDGES, 1)) @ self.rho_shares @ RHO_VALUES)

    def check(self, tiles: int) -> None:
        """Refuse tables that the sampler cannot take."""
        ranges = min(self.ranges.size // RINGS, 256)  # a person's range is one byte
        require_shares(self, "rho_shares", (ACTIVITY_GROUPS, len(RHO_VALUES)))
        require_shares(self, "wait_shares", (WAIT_CLASSES,))
        for name, rows in (("near", WAIT_CLASSES), ("back", WAIT_CLASSES), ("ranges", ranges)):
            if (np.diff(require(self, name, (rows, RINGS), TINY, 1)) > 0).any():
                raise ValueError(f"its {name} rises with distance")
        require_shares(self, "range_shares", (ACTIVITY_GROUPS, HOME_GROUPS, ranges))
        require(self, "timely", (TIMELINESS,), TINY, 1)
        require(self, "returning", (WAIT_CLASSES, PARTS), TINY)
        require(self, "from_work", (WAIT_CLASSES,), high=1)
        require(self, "temperament", PRIOR.shape, -100, 100)
        for name, high in {
            "gamma": 10,
            "alpha": 1,
            "loyalty": 4,
            "company": 1,
            "mean_rho": RHO_VALUES[-1],
        }.items():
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
