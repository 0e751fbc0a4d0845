"""Which places WHERE takes for home, work and third place."""

import pytest

from stsepr_mesa import Scenario, load_inputs
from tests.helpers import line, records_on

TILES = line(range(6))
SATURDAY = 5 * 24


@pytest.mark.parametrize(
    ("seen", "places"),
    [
        # Most records are on tile 3 at the weekend, yet the night decides home and office hours decide work.
        (
            {1: [19, 30.9], 2: [9, 16.9], 3: [SATURDAY + hour for hour in range(9, 15)], 4: [7, 8, 17]},
            [1, 2, 3],
        ),
        # Both windows are empty: home is where the day ended, and the others go by their records.
        ({4: [7, 8, 17], 5: [7.5, 18], 0: [18.5]}, [0, 4, 5]),
        ({2: [1, 12]}, [2]),
    ],
)
def test_a_persons_places(seen, places):
    rows = [("ann", hour, tile) for tile, hours in seen.items() for hour in hours]
    scenario = Scenario(
        records=records_on(TILES, rows), tiles=TILES, model="where3", kind="check-ins", min_people=1
    )
    fitted = load_inputs(scenario).profile.fits["where"]
    assert [
        tile for kind in (fitted.homes, fitted.workplaces, fitted.third_places) for tile in kind.nonzero()[0]
    ] == places
    assert fitted.half_width == pytest.approx(1)
