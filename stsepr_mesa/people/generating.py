"""Generating a friendship graph with the degrees and the clustering of a real one."""

from typing import NamedTuple, Self

import numpy as np

from stsepr_mesa.people.graph import contacts, degrees, simple_edges

# Without data, degrees are lognormal and heavy-tailed, with the mean of the paper's New York graph.
DEFAULT_MEAN_DEGREE = 3.5
_DEFAULT_SIGMA = 1.0
_PAIRS_ASKED = 2_000_000  # about so many pairs of friends in all are asked whether they know each other
_CIRCLES = np.array([3, 4, 5, 7, 9, 13, 17, 25, 33, 49, 65])  # people who are all friends
_PAIRINGS = 4  # rounds in which ends that met themselves, or a friend again, find others


class GraphShape(NamedTuple):
    """What is kept of a real graph. Both arrays are by number of friends."""

    degree_counts: np.ndarray  # how many people have so many
    clustering: np.ndarray | None = None  # the share of pairs of their friends who are friends too

    @classmethod
    def of(cls, edges: np.ndarray, people: int) -> Self:
        """Clustering comes from a fixed sample of each person's pairs of friends, so hubs cost no more."""
        degree, friends = degrees(edges, people), contacts(edges)
        counts, sociable = np.bincount(degree), np.flatnonzero(degree > 1)
        asked = int(np.clip(_PAIRS_ASKED // max(len(sociable), 1), 1, 100))
        person = np.repeat(sociable, asked)
        rng, own, first = np.random.default_rng(0), degree[person], (np.cumsum(degree) - degree)[person]
        one = rng.integers(own)
        a, b = friends[first + one], friends[first + (one + rng.integers(1, own)) % own]
        known = edges[:, 0].astype(np.int64) << 32 | edges[:, 1]
        closed = np.isin(np.minimum(a, b) << 32 | np.maximum(a, b), known)
        return cls(counts, (np.bincount(own, closed, len(counts)) / np.maximum(counts * asked, 1)).round(3))


def generate_edges(region: np.ndarray, shape: GraphShape | None, rng: np.random.Generator) -> np.ndarray:
    """Friendships among people who live in the same region, as `simple_edges`."""
    if (region == region[0]).all():
        return _edges(len(region), shape, rng)
    order = np.argsort(region, kind="stable")
    groups = np.split(order, np.flatnonzero(np.diff(region[order])) + 1)
    return simple_edges(*np.concatenate([group[_edges(len(group), shape, rng)] for group in groups]).T)


def _edges(people: int, shape: GraphShape | None, rng: np.random.Generator) -> np.ndarray:
    """A configuration model with circles of friends (after Newman 2009): ends left over pair at random."""
    wanted = np.minimum(_draw_degrees(people, shape, rng), people - 1)
    if shape is None or shape.clustering is None:
        return simple_edges(*_paired(wanted, rng).T)
    edges = simple_edges(*_circles(wanted, shape.clustering[wanted], rng).T)
    for _ in range(_PAIRINGS):
        edges = simple_edges(*np.concatenate([edges, _paired(wanted - degrees(edges, people), rng)]).T)
    return edges


def _draw_degrees(people: int, shape: GraphShape | None, rng: np.random.Generator) -> np.ndarray:
    if shape is None:  # one friend each, and a lognormal number more
        mu = np.log(DEFAULT_MEAN_DEGREE - 1) - _DEFAULT_SIGMA**2 / 2
        return 1 + np.rint(rng.lognormal(mu, _DEFAULT_SIGMA, people)).astype(np.int64)
    shares = shape.degree_counts / shape.degree_counts.sum()
    if shape.clustering is None:
        return rng.choice(len(shares), people, p=shares)
    # Evenly spaced draws, so that a few hubs neither vanish nor double by chance.
    draws = (rng.permutation(people) + rng.random()) / people
    return np.searchsorted(np.cumsum(shares)[:-1], draws, "right")


def _paired(ends: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    owners = np.repeat(np.arange(len(ends), dtype=np.int32), ends)
    rng.shuffle(owners)
    return owners[: len(owners) // 2 * 2].reshape(2, -1).T


def _circles(degree: np.ndarray, clustering: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Each person joins circles of the smallest size that can give them their triangles."""
    pairs = degree * (degree - 1.0) / 2
    by_chance = (2 * pairs.sum()) ** 2 / max(float(degree.sum()), 1) ** 3  # random pairing closes so many
    triangles = np.maximum(clustering - by_chance, 0) / max(1 - by_chance, 0.01) * pairs
    edges, waiting = [np.empty((0, 2), np.int32)], np.flatnonzero(triangles > 0)
    for size, larger in zip(_CIRCLES, [*_CIRCLES[1:], np.inf], strict=True):
        room, needed = degree[waiting] // (size - 1), triangles[waiting] / ((size - 1) * (size - 2) / 2)
        # A person with no room for the circles needed takes this size all the same if no larger one fits.
        settled = (needed <= room) | (degree[waiting] < larger - 1)
        joins = np.minimum(np.floor(needed + rng.random(len(needed))), room).astype(np.int64) * settled
        members = rng.permutation(np.repeat(waiting.astype(np.int32), joins))
        circles = members[: len(members) // size * size].reshape(-1, size)
        edges.append(np.column_stack([circles[:, side].ravel() for side in np.triu_indices(size, 1)]))
        waiting = waiting[~settled]
    return np.concatenate(edges)
