"""Cutting weighted points into compact parts of equal weight."""

import numpy as np


def halves(points: np.ndarray, weights: np.ndarray, share: float = 0.5) -> list[np.ndarray]:
    """Positions of the points on either side of a quantile of their weight, along their widest axis."""
    spread = weights @ np.abs(points - weights @ points / max(weights.sum(), 1e-9))
    order = np.argsort(points[:, spread.argmax()], kind="stable")
    return np.split(order, [np.abs(np.cumsum(weights[order]) - weights.sum() * share).argmin() + 1])


def equal_regions(points: np.ndarray, weights: np.ndarray, count: int) -> np.ndarray:
    """Each point's number among so many regions, or its own if the points are fewer."""
    region, uncut, made = np.zeros(len(points), np.int64), [(np.arange(len(points)), count)], 0
    while uncut:
        members, parts = uncut.pop()
        if (parts := min(parts, len(members))) == 1:
            region[members], made = made, made + 1
            continue
        own = weights[members] / weights[members].sum()
        first, second = halves(points[members], own, parts // 2 / parts)
        first, second = (first, second) if len(second) else (first[:-1], first[-1:])
        fewest, most = max(parts - len(second), 1), min(len(first), parts - 1)
        left = int(np.clip(round(parts * own[first].sum()), fewest, most))
        uncut += [(members[first], left), (members[second], parts - left)]
    return region
