"""An audit of `stsepr publish`: can anyone tell whether a planted person was in the data?

    python benchmarks/audit.py DATA [--releases 1000] [--epsilon 1]

The person lives at London's far edge, where nobody else goes, and leaves hundreds of records by night. Many
releases are measured with them and as many without. An attacker who knows everyone else's records then tests
each release. The first half of the releases sets the test's threshold, and the second gives its error rates.
Those rates prove a lower bound on ε, with 95% confidence (Jagielski, Ullman & Oprea, 2020).
"""

import argparse
import logging
from pathlib import Path

import numpy as np
import pandas as pd
from rich.console import Console
from rich.progress import track
from scipy.stats import beta

from stsepr_mesa import Scenario
from stsepr_mesa.data.records import read_records
from stsepr_mesa.publish.curator import Curator
from stsepr_mesa.publish.guarantee import Guarantee
from stsepr_mesa.publish.owner import Source
from stsepr_mesa.publish.queries import Answer, Query
from stsepr_mesa.space.sphere import haversine_km

HOME, HAUNT = (51.545, 0.315), (51.55, 0.285)  # fields east of Upminster
PERIOD = {"start": pd.Timestamp("2012-04-10"), "days": 91}
FITS = {"as published": 1, "a tenth of the noise": 0.1, "no noise": 0}


class Leaky(Curator):
    """It claims the guarantee, and takes some of the noise out again."""

    def __init__(self, source: Source, guarantee: Guarantee, kept: float) -> None:
        super().__init__(source.private.stays, guarantee)
        self.records, self.kept = source.private.stays, kept

    def ask(self, query: Query) -> Answer:
        noisy, exact = super().ask(query), query.total(self.records)
        self.answers[-1] = noisy._replace(values=exact + self.kept * (noisy.values - exact))
        return self.answers[-1]


def worlds(data: Path) -> list[Source]:
    """Without the planted person, and with."""
    records = read_records(data / "foursquare/trajectories_london.csv")
    nights = PERIOD["start"] + pd.to_timedelta(np.arange(PERIOD["days"]), "D")
    planted = [
        ("planted", night + pd.Timedelta(hours=3, minutes=minute), *(HAUNT if minute % 4 == 1 else HOME))
        for night in nights
        for minute in range(8)
    ]
    public = {"boundary": data / "boundaries/london_boroughs.geojson", "tile_size": 1000, **PERIOD}
    both = records, pd.concat([records, pd.DataFrame(planted, columns=records.columns)], ignore_index=True)
    return [Source.read(Scenario(records=table, kind="check-ins", **public)) for table in both]


def suspicions(sources: list[Source], source: Source, budget: Curator) -> list[float]:
    """The share of homes near the person's, and the likelihood ratio of all the noisy statistics."""
    tiles, homes = source.public.tiles, source.form.measure(source.public, budget).maps["homes"]
    ratio = 0.0
    for answer in budget.answers:
        absent, present = (answer.query.total(each.private.stays) for each in sources)
        ratio += ((answer.values - (absent + present) / 2) * (present - absent)).sum() / answer.deviation**2
    return [homes[haversine_km(*HOME, tiles.lat, tiles.lng) < 3].sum(), ratio]


def proven_epsilon(absent: np.ndarray, present: np.ndarray, threshold: float, delta: float) -> float:
    """Of the test "present if above the threshold", by Clopper and Pearson's bounds."""
    caught, alarms, count = (present > threshold).sum(), (absent > threshold).sum(), len(absent)
    least = beta.ppf(0.025, caught, count - caught + 1) if caught else 0
    most = beta.ppf(0.975, alarms + 1, count - alarms) if alarms < count else 1
    return float(np.log(max((least - delta) / most, 1)))


def audited(absent: np.ndarray, present: np.ndarray, delta: float) -> float:
    """The attacker may take a high score or a low one as the sign."""
    half = len(absent) // 2
    tests = [(sign, sign * value) for sign in (1, -1) for value in np.unique(absent[:half])]

    def proven(test: tuple[int, float], some: slice) -> float:
        return proven_epsilon(test[0] * absent[some], test[0] * present[some], test[1], delta)

    return proven(max(tests, key=lambda test: proven(test, slice(half))), slice(half, None))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--releases", type=int, default=1000, help="with the person, and as many without")
    parser.add_argument("--epsilon", type=float, default=1)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    guarantee, sources, rows = Guarantee(given.epsilon), worlds(given.data), {}
    for name, kept in FITS.items():
        # A gross leak shows in few releases.
        count = given.releases if kept == 1 else 200

        def budget(source: Source, kept: float = kept) -> Curator:
            return Curator(source.private.stays, guarantee) if kept == 1 else Leaky(source, guarantee, kept)

        turns = track(range(count), name, console=Console(stderr=True), transient=True)
        found = np.array([[suspicions(sources, each, budget(each)) for each in sources] for _ in turns])
        rows[name] = [count, *(audited(*attack, guarantee.delta) for attack in found.T)]
    table = pd.DataFrame(rows, ["releases", "ε by the map of homes", "ε by all statistics"]).T
    print(f"Stated: {guarantee}\n{table.round(2)}")
    worst = table.iloc[:, 1:].max(axis=1)
    if worst.iloc[0] > given.epsilon or worst.iloc[-1] <= given.epsilon:
        raise SystemExit("The audit failed: it must pass the release, and catch the fit with no noise.")


if __name__ == "__main__":
    main()
