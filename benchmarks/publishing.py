"""How real a private release is, for budgets from 0.25 to 8, beside a run that saw no data.

    python benchmarks/publishing.py TOOLS DATA [--splits 1 2 3] [--figure FILE.png]

TOOLS holds the independent scoring programs `yardstick.py` and `days.py`. Each split publishes half
the people once at each budget, and scores the release against the other half. The noise has no seed, so the
figures vary from run to run.
"""

import argparse
import logging
import runpy
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure
from realism import NO_FRIENDS, data_sets, plain
from rich.console import Console
from rich.progress import track

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.data.tables import read_table
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.publish.curator import Curator
from stsepr_mesa.publish.fit.profile import profile_of
from stsepr_mesa.publish.guarantee import Guarantee
from stsepr_mesa.publish.owner import Source
from stsepr_mesa.publish.queries import Answer, Query
from stsepr_mesa.report.figures import DPI, FONT_SIZE, INK, MUTED, REAL, RULE, SYNTHETIC

EPSILONS = [0.25, 0.5, 1, 2, 4, 8]
NO_DATA, FLOOR = "no data", "real people"
TITLES = {"london": "London's check-ins", "payment": "Bike cards", "santiago": "Santiago's survey"}
# A scenario of the fitting half, how many people to run, how to score a run, and the real half's own score.
Trial = tuple[Scenario, int, Callable[[MobilityModel], float], float]


class NoData:
    """A budget whose every answer is lost in noise, so that the fit is left with its priors."""

    def deviation(self, share: float) -> float:
        return 1e9

    def ask(self, query: Query) -> Answer:
        return Answer(query, np.zeros(query.shape), 1e9, 0)


def records_trial(name: str, yardstick: dict, data: Path, split: int) -> Trial:
    """The mean divergence of nine measures. Friends' similarity is left out, as friendships are."""
    scenario = data_sets(data)[name].replace(friends=None)
    records = plain(read_tables(scenario).records)
    fitting, unseen = yardstick["halves"](records, split)
    people, lat = unseen["uid"].nunique(), records["lat"].mean()
    real = yardstick["histograms"](unseen, NO_FRIENDS, lat)
    del real["similarity"]

    def score(table: pd.DataFrame) -> float:
        table = table[table["uid"].isin(table["uid"].unique()[:people])]
        return yardstick["divergences"](real, yardstick["histograms"](table, NO_FRIENDS, lat))["mean"]

    rows = read_table(scenario.records, []).frame
    rows = rows[rows[scenario.columns.get("uid", "uid")].astype(str).isin(fitting["uid"])]
    public = {"start": "2015-10-01", "days": 31}
    if name == "london":
        public = {"start": "2012-04-10", "days": 91, "boundary": data / "boundaries/london_boroughs.geojson"}
    # A few more people, since some leave no record.
    scenario = scenario.replace(records=rows, **public)
    return scenario, people * 11 // 10, lambda model: score(plain(model.run())), score(fitting)


def survey_trial(judge: dict, data: Path, split: int) -> Trial:
    """The score of behaviour on a Wednesday."""
    folder = data / "surveys/santiago"
    survey = judge["read_survey"](folder)
    persons, trips = judge["halves"](*survey, split)[0]
    lat = persons["lat"].mean()
    fitting, real = (
        judge["histograms"](*judge["describe"](judge["survey_day"](*half, False), lat))
        for half in judge["halves"](*survey, split)
    )

    def behaviour(other: dict) -> float:
        return np.mean([judge["jsd"](real[name], other[name]) for name in real.keys() - {"where", "flows"}])

    def score(model: MobilityModel) -> float:
        model.run_to_end()
        day = judge["run_day"](model.stays(), model.population(), pd.Timestamp("2024-01-03"))
        return behaviour(judge["histograms"](*judge["describe"](day, lat)))

    scenario = Scenario(records=trips, persons=persons, boundary=folder / "zones.geojson", days=4)
    return scenario, len(persons), score, behaviour(fitting)


def scores(trial: Trial, epsilons: list[float], seed: int) -> dict[object, float]:
    scenario, people, score, floor = trial
    source, found = Source.read(scenario), {}
    budgets = {NO_DATA: NoData()} | {
        each: Curator(source.private.stays, Guarantee(each)) for each in epsilons
    }
    for name, budget in budgets.items():
        measured = source.form.measure(source.public, budget)
        fitted = source.form.fit(source.public, measured, seed, lambda done, total: None)
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder, "profile.json")
            profile_of(source.public, source.private.kind, measured, fitted).save(path)
            found[name] = score(MobilityModel(Scenario(profile=path, people=people), seed, "compiled"))
    return found | {FLOOR: floor}


def curves(results: dict[str, pd.DataFrame]) -> Figure:
    figure = Figure(figsize=(3.2 * len(results), 2.7), layout="constrained")
    for axes, (name, runs) in zip(
        figure.subplots(1, len(results), squeeze=False)[0], results.items(), strict=True
    ):
        private = runs.drop(columns=[NO_DATA, FLOOR])
        epsilons = private.columns.astype(float)
        axes.fill_between(epsilons, private.min(), private.max(), color=SYNTHETIC, alpha=0.2, lw=0)
        axes.plot(epsilons, private.mean(), "o-", color=SYNTHETIC, ms=4)
        for line, colour in ((NO_DATA, MUTED), (FLOOR, REAL)):
            axes.axhline(runs[line].mean(), color=colour, ls="--", lw=1)
            at = epsilons[0 if line == FLOOR else -1], runs[line].mean()
            side = "left" if line == FLOOR else "right"
            axes.annotate(line, at, (0, 3), textcoords="offset points", ha=side, color=colour, size=FONT_SIZE)
        axes.set(xscale="log", yscale="log", ylim=(runs.min().min() * 0.7, runs.max().max() * 1.5))
        marks = [
            mark for mark in np.outer([0.001, 0.01, 0.1], [1, 2, 5]).ravel() if mark > axes.get_ylim()[0]
        ]
        marks = [mark for mark in marks if mark < axes.get_ylim()[1]]
        axes.set_xticks(epsilons, [f"{each:g}" for each in epsilons])
        axes.set_yticks(marks, [f"{mark:g}" for mark in marks])
        axes.minorticks_off()
        axes.tick_params(colors=MUTED, labelsize=FONT_SIZE, length=0)
        axes.spines[:].set_visible(False)
        axes.grid(axis="y", color=RULE)
        axes.set_title(TITLES[name], loc="left", color=INK, size=10, weight="bold")
        axes.set_xlabel("ε", color=MUTED)
    figure.supylabel("divergence in bits; lower is better", color=MUTED, size=FONT_SIZE)
    return figure


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tools", type=Path)
    parser.add_argument("data", type=Path)
    parser.add_argument("--splits", type=int, nargs="+", default=[1, 2, 3])
    parser.add_argument("--epsilons", type=float, nargs="+", default=EPSILONS)
    parser.add_argument("--sets", nargs="+", choices=list(TITLES), default=list(TITLES))
    parser.add_argument("--figure", type=Path)
    given = parser.parse_args()
    logging.disable(logging.WARNING)
    sys.path.append(str(given.tools))
    yardstick, judge = (runpy.run_path(str(given.tools / name)) for name in ("yardstick.py", "days.py"))
    results = {}
    for name in given.sets:
        rows = []
        for split in track(given.splits, name, console=Console(stderr=True), transient=True):
            arguments = given.data, split
            trial = (
                survey_trial(judge, *arguments)
                if name == "santiago"
                else records_trial(name, yardstick, *arguments)
            )
            rows.append(scores(trial, given.epsilons, split))
        runs = results[name] = pd.DataFrame(rows, given.splits)
        print(
            f"\n{TITLES[name]}, by split\n{pd.concat([runs, runs.mean().to_frame('mean').T]).round(4)}",
            flush=True,
        )
    if given.figure:
        curves(results).savefig(given.figure, dpi=DPI, metadata={"Software": None})


if __name__ == "__main__":
    main()
