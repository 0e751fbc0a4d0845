"""How close `sts-epr-plus` comes to people it never saw, beside fastmob's STS-EPR, and what each part earns.

    python benchmarks/realism.py YARDSTICK.py DATA [--splits 1 2 3] [--seeds 2] [--sets nyc london ...]

YARDSTICK.py is the independent scoring program, and DATA the folder of real data sets. Each split fits on
half the people and scores against the other half. Figures are Jensen-Shannon divergences in bits.
"""

import argparse
import logging
import runpy
import time
from pathlib import Path

import numpy as np
import pandas as pd
from fastmob.core import Locations
from fastmob.models import MarkovDiaryGenerator, STS_epr
from rich.console import Console
from rich.progress import track

from stsepr_mesa import MobilityModel, Scenario, load_inputs
from stsepr_mesa.catalogue import MECHANISMS
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.space.pooling import MIN_PEOPLE

PLUS, PEER, FLOOR = "sts-epr-plus", "fastmob STS-EPR", "real people (floor)"
ABLATIONS = {f"{name} = false": {name: False} for name in MECHANISMS} | {
    "loyalty = 1": {"loyalty": 1},
    "alpha = 0": {"alpha": 0},
}
COPYING = ["copied_paths", "copied_favourites"]
NO_FRIENDS = pd.DataFrame({"source": [], "target": []})


def data_sets(data: Path) -> dict[str, Scenario]:
    cities = {
        city: Scenario(
            records=data / f"foursquare/trajectories_{city}.csv",
            friends=data / f"foursquare/social_graph_{city}.csv",
        )
        for city in ("nyc", "london")
    }
    columns = {
        "uid": "Usuario_Id",
        "datetime": "Inicio_del_viaje",
        "end_datetime": "Fin_del_viaje",
        "origin": "Origen_Id",
        "destination": "Destino_Id",
    }
    return cities | {
        "cellular": Scenario(
            records=data / "cellular/hangzhou.csv", kind="cellular", timezone="Asia/Shanghai"
        ),
        "payment": Scenario(
            records=data / "payment/trips_2015_10.csv",
            stations=data / "payment/stations.csv",
            kind="payment",
            columns=columns,
        ),
    }


def plain(table: pd.DataFrame) -> pd.DataFrame:
    """As the yardstick reads a file."""
    table = table[table["action"] != "start"] if "action" in table else table
    times = table["datetime"].dt.tz_localize(None)
    return table[["uid", "lat", "lng"]].assign(uid=table["uid"].astype(str), datetime=times)


def peer(inputs, fitting: pd.DataFrame, friends: pd.DataFrame | None, people: int, seed: int) -> pd.DataFrame:
    """The published model, on our tiles and with the paper's relevance: records per tile."""
    profile = inputs.profile
    diary = MarkovDiaryGenerator()
    diary.fit(profile.tiles.number(fitting), fitting["uid"].nunique(), lid="tile")
    tiles = pd.DataFrame({"lat": profile.tiles.lat, "lng": profile.tiles.lng, "relevance": profile.relevance})
    start = pd.Timestamp(profile.start)
    made = STS_epr().generate(
        start,
        start + pd.Timedelta(days=profile.days),
        Locations.from_tessellation(tiles.assign(tile_id=tiles.index)),
        diary,
        social_graph="random" if friends is None else list(friends.itertuples(index=False, name=None)),
        n_agents=people,
        rsl=True,
        random_state=seed,
    )
    return made.df


def score_split(
    yardstick: dict, scenario: Scenario, split: int, seeds: int, ablate: bool, with_peer: bool
) -> pd.DataFrame:
    """A row of scores for each model and seed."""
    tables = read_tables(scenario)
    records, friends = plain(tables.records), tables.friends
    fitting, unseen = yardstick["halves"](records, split)
    half, began = tables._replace(records=tables.records.loc[fitting.index]), time.perf_counter()
    inputs = load_inputs(scenario, tables=half)
    seconds = time.perf_counter() - began

    ids, lat = unseen["uid"].unique(), records["lat"].mean()
    graph = NO_FRIENDS if friends is None else friends
    real = yardstick["histograms"](unseen, graph, lat)
    if friends is None:
        del real["similarity"]

    def score(table: pd.DataFrame, graph: pd.DataFrame, copier: pd.DataFrame | None) -> pd.Series:
        scores = yardstick["divergences"](real, yardstick["histograms"](table, graph, lat))
        return scores if copier is None else pd.concat([scores, yardstick["copying"](fitting, copier, lat)])

    def as_many(made: pd.DataFrame) -> pd.DataFrame:
        """The yardstick's sample of people who have ids of their own."""
        made = plain(made)
        if friends is None:  # Hangzhou's file is two short periods. The five weeks between are not scored.
            made = made[made["datetime"].dt.normalize().isin(records["datetime"].dt.normalize())]
        chosen = np.random.RandomState(split).permutation(sorted(set(made["uid"])))[: len(ids)]
        return made[made["uid"].isin(chosen)]

    rows = [(FLOOR, score(fitting, graph, unseen))]
    exact = load_inputs(scenario.replace(min_people=1), (), half) if with_peer else None
    for seed in range(seeds):
        if exact:
            made = as_many(peer(exact, fitting, friends, len(ids), seed))
            rows.append((PEER, score(made, graph, made)))
        for name, changes in ({PLUS: {}} | (ABLATIONS if ablate else {})).items():
            model = MobilityModel(scenario.replace(**changes), seed, "compiled", inputs=inputs)
            made = as_many(model.run())
            rows.append((name, score(made, model.friendships, made if name == PLUS else None)))
    names, scores = zip(*rows, strict=True)
    return pd.DataFrame(scores, pd.Index(names, name="model")).assign(split=split, fit_seconds=seconds)


def show(name: str, runs: pd.DataFrame) -> None:
    means = runs.drop(columns=["split", "fit_seconds"]).groupby("model", sort=False).mean()
    print(f"\n{name}: a fit takes {runs['fit_seconds'].median():.1f} s")
    print(means.loc[means.index.intersection([PEER, PLUS, FLOOR])].T.round(4).to_string())
    ablated = means.drop([PEER, PLUS, FLOOR], errors="ignore").drop(columns=COPYING)
    if len(ablated):
        loss = ablated - means.loc[PLUS, ablated.columns]
        # Variants share their splits and seeds, so the differences are paired.
        paired = [
            runs.loc[[row], "mean"].to_numpy() - runs.loc[[PLUS], "mean"].to_numpy() for row in loss.index
        ]
        measures = loss.drop(columns="mean")
        table = {
            "mean rises by": loss["mean"],
            "standard error": [pd.Series(differences).sem() for differences in paired],
            "most on": measures.idxmax(axis=1),
            "by": measures.max(axis=1),
        }
        print(pd.DataFrame(table).round(4).to_string(index_names=False), flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("yardstick")
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--seeds", type=int, default=2)
    parser.add_argument("--sets", nargs="+", choices=list(data_sets(Path())))
    parser.add_argument("--ablations", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--peer", action=argparse.BooleanOptionalAction, default=True)
    parser.add_argument("--min-people", type=int, default=MIN_PEOPLE)
    parser.add_argument("--outages", choices=["days", "hours", "none"], default="days")
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    yardstick, scenarios = runpy.run_path(given.yardstick), data_sets(given.data)
    for name in given.sets or scenarios:
        scenario = scenarios[name].replace(outages=given.outages, min_people=given.min_people)
        splits = track(given.splits, name, console=Console(stderr=True), transient=True)
        show(
            name,
            pd.concat(
                score_split(yardstick, scenario, k, given.seeds, given.ablations, given.peer) for k in splits
            ),
        )


if __name__ == "__main__":
    main()
