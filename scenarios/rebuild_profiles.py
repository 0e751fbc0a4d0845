"""Rebuild the bundled profiles: `stsepr download && python scenarios/rebuild_profiles.py`.

Optional arguments: the folder that `stsepr download` filled, and the folder to write to. Santiago's is
rebuilt if the first also has the survey, as `surveys/santiago/persons.csv.gz` and `trips.csv.gz`.
"""

import sys
from pathlib import Path

from stsepr_mesa import Scenario, fit

CITIES = {"nyc": "America/New_York", "london": "Europe/London"}


def rebuild(data: Path = Path("data"), out: Path = Path(__file__).parent) -> None:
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
    for city, scenario in scenarios.items():
        profile, path = fit(scenario), out / f"{city}.profile.json"
        path.unlink(missing_ok=True)  # a checkout's copy has lost the stamp by which `save` knows its own
        profile.save(path)


if __name__ == "__main__":
    rebuild(*map(Path, sys.argv[1:]))
