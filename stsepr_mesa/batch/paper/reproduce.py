"""Tables 2 to 13 in one call."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from stsepr_mesa.batch.paper import claims
from stsepr_mesa.batch.paper.experiment import Experiment
from stsepr_mesa.batch.plan import Batch
from stsepr_mesa.batch.runner import run_batch, silently
from stsepr_mesa.core.messages import InputError, Stage
from stsepr_mesa.data.download import CHECKSUMS, CREDIT
from stsepr_mesa.data.files import expanded
from stsepr_mesa.data.layers import read_boundary
from stsepr_mesa.data.output import output_folder, write_csv
from stsepr_mesa.data.records import read_records
from stsepr_mesa.fitting.profile import Profile
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.report.pages import render_page
from stsepr_mesa.scenario import BUNDLED
from stsepr_mesa.space.relevance import PowerLaw
from stsepr_mesa.space.squares import SquareTiles
from stsepr_mesa.space.tessellation import OUTSIDE

_PUBLISHED = BUNDLED / "paper"
_LONDON_TABLE = 13


@dataclass(frozen=True, eq=False)
class Reproduction:
    """Our figures beside the published ones, and the verdict on each claim."""

    tiles: pd.DataFrame  # Table 2
    scores: pd.DataFrame  # Tables 3 to 13
    claims: pd.DataFrame
    rereadings: pd.DataFrame
    law: PowerLaw  # fitted to New York's relevance


class FailedRunsError(RuntimeError):
    """Some runs failed, so no claim is judged."""

    def __init__(self, failures: list[str]) -> None:
        super().__init__("\n".join(failures))
        self.failures = failures


def tile_counts(data: str | Path = "data", boundary: str | Path | None = None) -> pd.DataFrame:
    """Table 2. The land tiles, and the relevant ones among them, need the boroughs' boundary."""
    scenario = Batch.load("paper/new-york", data=data).combinations[0].scenario
    assert scenario.records is not None
    lat, lng = read_records(scenario.records, timezone=scenario.timezone)[["lat", "lng"]].to_numpy().T
    boroughs = None if boundary is None else read_boundary(boundary)

    def count(size: float) -> dict[str, int]:
        counts = {"relevant": len(SquareTiles.over_points(lat, lng, size, scenario.grid_crs))}
        if boroughs is not None:
            land = SquareTiles.over_boundary(boroughs, size, scenario.grid_crs)
            on_land = len(np.setdiff1d(land.locate(lat, lng), OUTSIDE))
            if not on_land:
                raise InputError(f"No check-in lies within {boundary}. Table 2 needs New York's boroughs.")
            counts |= {"relevant_on_land": on_land, "land": len(land)}
        return counts

    published = pd.read_csv(_PUBLISHED / "published-tiles.csv")
    return published.join(pd.DataFrame(map(count, published["tile_size"])))


def beside_published(new_york: Experiment, london: Experiment) -> pd.DataFrame:
    """Each published score, with our mean and deviation for the same cell."""
    table = pd.read_csv(_PUBLISHED / "published-scores.csv")
    ours = [
        (london if number == _LONDON_TABLE else new_york).row(*place)[["mean", "deviation"]].tolist()
        for number, *place in table[["table", "subject", "measure", "tile_size", "score"]].to_numpy()
    ]
    return table.join(pd.DataFrame(ours, columns=["ours", "ours_deviation"]))


def reproduce(
    out: str | Path,
    *,
    data: str | Path = "data",
    boundary: str | Path | None = None,
    replicates: int | None = None,
    stage: Stage = silently,
    **running: Any,
) -> Reproduction:
    """Writes `new-york`, `london` and `comparison` under `out`. `running` goes to `run_batch`."""
    for path in (expanded(data) / "foursquare" / name for name in CHECKSUMS):
        if not path.is_file():
            raise InputError(
                f"{path} is missing. Add --download to fetch it, or name its folder with --data."
            )
    batches = [
        Batch.load(f"paper/{city}", data=data, replicates=replicates) for city in ("new-york", "london")
    ]
    with output_folder(Path(out, "comparison"), overwrite=True) as folder:
        stage("Counting tiles")
        tiles = tile_counts(data, boundary)
        results = [run_batch(batch, Path(out, batch.name), stage=stage, **running) for batch in batches]
        if failures := [failure for each in results for failure in each.failures]:
            raise FailedRunsError(failures)
        new_york, london = map(Experiment, results)
        law = Profile.load(BUNDLED / "nyc.profile.json").relevance_law
        assert law is not None
        reproduction = Reproduction(
            tiles=tiles,
            scores=beside_published(new_york, london),
            claims=pd.DataFrame([*claims.new_york_claims(new_york), *claims.london_claims(london)]),
            rereadings=pd.concat([new_york.rereadings(), london.rereadings()], ignore_index=True),
            law=law,
        )
        for name in ("tiles", "scores", "claims", "rereadings"):
            write_csv(getattr(reproduction, name), folder / f"{name}.csv")
        (folder / "report.html").write_text(_render(reproduction, batches[0].replicates), encoding="utf-8")
    return reproduction


def _render(reproduction: Reproduction, replicates: int) -> str:
    divergences = reproduction.scores[reproduction.scores["score"] == "kl"]
    in_london = divergences["table"] == _LONDON_TABLE
    return render_page(
        "reproduction.html",
        title="The STS-EPR paper, run again",
        reproduction=reproduction,
        replicates=replicates,
        new_york=divergences[~in_london],
        london=divergences[in_london],
        measures=MEASURES,
        published_law=PowerLaw(),
        rules=claims,
        credit=CREDIT,
    )
