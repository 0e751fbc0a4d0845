"""Rebuild the bundled profiles: `stsepr download && python scenarios/rebuild_profiles.py`.

Optional arguments: the folder that `stsepr download` filled, the folder to write to, and the names of the
profiles. Santiago's is rebuilt if the first folder also has `surveys/santiago`, and New York's census if it
has `census` and `boundaries`.
"""

import sys
from pathlib import Path

import geopandas as gpd
import pandas as pd

from stsepr_mesa import Scenario, fit

CITIES = {"nyc": "America/New_York", "london": "Europe/London"}
SAMPLED = 0.4  # about this share of the pairs of tracts is in the sample of commutes
COAST_FEET = 200  # how exactly the coast is kept


def new_york_tracts(data: Path) -> pd.DataFrame:
    """With their residents and venues, and jobs as estimated from the sample of commutes."""
    tracts = pd.read_csv(data / "census" / "nyc_tracts.csv.gz")
    jobs = pd.read_csv(data / "census" / "nyc_commutes_sample.csv.gz").groupby("work")["jobs"].sum()
    return tracts.assign(jobs=(tracts["tract"].map(jobs).fillna(0) / SAMPLED).round())


def rebuild(data: Path = Path("data"), out: Path = Path(__file__).parent, *names: str) -> None:
    scenarios = {
        city: Scenario(
            records=data / "foursquare" / f"trajectories_{city}.csv",
            friends=data / "foursquare" / f"social_graph_{city}.csv",
            timezone=timezone,
            tile_size=250,
            grid_crs="EPSG:3857",  # as in the paper
        )
        for city, timezone in CITIES.items()
    }
    if (survey := data / "surveys" / "santiago").is_dir():
        scenarios["santiago"] = Scenario(
            kind="survey",
            records=survey / "trips.csv.gz",
            persons=survey / "persons.csv.gz",
            timezone="America/Santiago",
        )
    if (data / "census").is_dir():
        land = gpd.read_file(data / "boundaries" / "nybb_16a.zip").dissolve().simplify(COAST_FEET)
        scenarios["nyc-census"] = Scenario(
            zones=new_york_tracts(data),
            boundary=land.to_frame("geometry"),
            tiling="voronoi",
            timezone=CITIES["nyc"],
        )
    for city in names or scenarios:
        profile, path = fit(scenarios[city]), out / f"{city}.profile.json"
        path.unlink(missing_ok=True)  # a checkout's copy has lost the stamp by which `save` knows its own
        profile.save(path)


if __name__ == "__main__":
    rebuild(*map(Path, sys.argv[1:3]), *sys.argv[3:])
