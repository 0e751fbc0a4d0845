"""The EPR family's law for one move, written plainly from the publications, to judge whole runs by."""

from collections import defaultdict
from dataclasses import dataclass

import numpy as np
from scipy import stats

from tests.helpers import distances


@dataclass(frozen=True)
class Law:
    rho: float = 0.6
    gamma: float = 0.21
    alpha: float = 0.0  # with similarities that are always up to date
    by_relevance: bool = True
    exponent: float = 2.0
    rank_exponent: float | None = None  # TimeGeo's, which also counts S without home
    frequency_share: float = 1.0
    memory_hours: float = np.inf
    avoids: tuple[str, ...] = ()  # of "current", "home" and "run"


def _shares(weights):
    return weights / (weights.sum() or 1)


def next_move(law, path, counts, contacts, km, relevance):
    """For each action, the chance of taking it to each tile. `path` holds the tiles so far."""
    home, here = path[0], path[-1]
    allowed = np.ones(len(counts), bool)
    run = path[len(path) - path[::-1].index(home) :]
    for name, tiles in (("current", here), ("home", home), ("run", run)):
        if name in law.avoids:
            allowed[tiles] = False
    new, old = allowed & (counts == 0), allowed & (counts > 0)

    places = np.count_nonzero(counts)
    if law.rank_exponent is None:
        explore = _shares(new * relevance**law.by_relevance / km[here] ** law.exponent)
        p_new = law.rho * places**-law.gamma
    else:
        explore = _shares(
            new * (1.0 + np.where(new, km[here], np.inf).argsort().argsort()) ** -law.rank_exponent
        )
        p_new = 1 if places - 1 < 2 else law.rho * (places - 1) ** -law.gamma
    back = _shares(old * counts)
    if law.frequency_share < 1:
        recent = np.zeros(len(counts))
        latest_first = [tile for tile in dict.fromkeys(path[::-1]) if old[tile]]
        recent[latest_first] = np.arange(1.0, len(latest_first) + 1) ** -1.6
        back = law.frequency_share * back + (1 - law.frequency_share) * _shares(recent)

    chances = {}
    if law.alpha and len(contacts):
        similarity = contacts @ counts / np.linalg.norm(contacts, axis=1)
        asked = _shares(similarity if similarity.any() else np.ones(len(contacts)))
        for name, chance, candidates in (("exploration", p_new, new), ("return", 1 - p_new, old)):
            chances[f"social_{name}"] = (
                law.alpha * chance * asked @ [_shares(c * candidates) for c in contacts]
            )
    exploring = p_new - np.sum(chances.get("social_exploration", 0))
    returning = 1 - p_new - np.sum(chances.get("social_return", 0))
    chances["individual_exploration"] = explore * (exploring + returning * (not back.any()))
    chances["individual_return"] = back * (returning + exploring * (not explore.any()))
    return chances


def p_value_of_run(table, tiles, friendships, law):
    """Under the right law, each choice's place in its own distribution is uniform."""
    km, relevance, rng = distances(tiles), tiles["relevance"].to_numpy(), np.random.default_rng(0)
    friends, places = defaultdict(list), defaultdict(list)
    for a, b in friendships.to_numpy():
        friends[a].append(b)
        friends[b].append(a)
    lives = {uid: (rows["hour"].to_numpy(), rows["tile"].to_numpy()) for uid, rows in table.groupby("uid")}

    def visits(uid, since, before):
        hours, path = lives[uid]
        return np.bincount(path[(hours >= since) & ((hours < before) | (hours == 0))], minlength=len(tiles))

    def place(name, weights, chosen, order):
        below = weights[order[: np.flatnonzero(order == chosen)[0]]].sum()
        places[name].append((below + rng.random() * weights[chosen]) / weights.sum())

    steps = table.assign(step=table.groupby("uid").cumcount()).query("action not in ('start', 'home')")
    for uid, hour, tile, action, step in steps[["uid", "hour", "tile", "action", "step"]].to_numpy():
        hours, path = lives[uid]
        counts = visits(uid, min(hour - law.memory_hours, hours[step - 1]), hour)
        contacts = np.array([visits(friend, 0, hour // 1) for friend in friends[uid] if law.alpha])
        chances = next_move(law, path[:step].tolist(), counts, contacts, km, relevance)
        if action not in chances or chances[action][tile] == 0:
            return 0.0
        totals = np.array([chance.sum() for chance in chances.values()])
        place("action", totals, list(chances).index(action), np.arange(len(totals)))
        for order, key in (("chance", chances[action]), ("relevance", relevance)):
            place((action, order), chances[action], tile, np.argsort(key, kind="stable"))
    return min(stats.kstest(values, "uniform").pvalue for values in places.values())
