import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import InputError
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.sources.reading import read_inferring, read_source
from stsepr_mesa.sources.settings import SourceSettings

NOON = pd.Timestamp("2024-01-01 12:00")


def track(minutes, steps, uid="car"):
    """A step north is 1.1 km."""
    time = NOON + pd.to_timedelta(np.array(minutes), "min")
    return pd.DataFrame({"uid": uid, "datetime": time, "lat": 50 + np.array(steps) / 100, "lng": 8.0})


# Drives off, waits at a light at step 2, dwells at step 4, falls silent at step 6, and ends at step 8.
DRIVE = track(
    [0, 1, 2, 3, 4, 5, 6, 10, 16, 17, 18, 60, 61],
    [0, 1, 2, 2, 2, 3, 4, 4.06, 4.03, 5, 6, 7, 8],
)


def stops(fixes, **settings):
    found = read_source(fixes, SourceSettings(kind="vehicle", **settings))[0]
    arrival, leaving = (
        (found[name] - NOON).dt.total_seconds() / 60 for name in ("datetime", "leaving_datetime")
    )
    return list(zip(((found["lat"] - 50) * 100).round(3), arrival, leaving, found["hop"], strict=True))


@pytest.mark.slow
def test_stops_by_dwell_and_by_pause():
    assert stops(DRIVE) == [(0, 0, 0, False), (4.03, 6, 16, True), (6, 18, 60, True), (8, 61, 61, True)]


def test_either_rule_can_be_turned_off():
    assert stops(DRIVE, pause=None) == [(4.03, 6, 16, False)]
    assert [stop[0] for stop in stops(DRIVE, dwell=None)] == [0, 6, 8]


def test_a_pause_in_one_place_is_one_stop():
    parked = track([0, 1, 2, 300, 301, 302], [0, 1, 2, 2, 2, 3])
    assert stops(parked)[1] == (2, 2, 301, True)


def test_vehicles_do_not_run_together():
    assert stops(pd.concat([DRIVE, DRIVE.assign(uid="van")])) == stops(DRIVE) * 2


def test_sparse_fixes_are_not_all_called_stops():
    with pytest.raises(InputError, match="usually 30 minutes apart, so pause = 20"):
        stops(track(range(0, 300, 30), range(10)))


def test_passages_are_the_first_and_last_camera_of_a_journey():
    cameras = pd.DataFrame({"id": ["one", "three", "five", "seven", "eight"], "lng": 8.0})
    cameras["lat"] = [50.01, 50.03, 50.05, 50.07, 50.08]
    with collect_notes() as notes:
        trips, points = read_source(DRIVE, SourceSettings(kind="camera", stations=cameras, camera_radius=100))
    assert trips["tile"].tolist() == ["one", "five", "seven", "eight"]
    assert trips["hop"].tolist() == [False, True, False, True]
    assert len(points) == 5
    assert "derived" in notes[0]


def test_raw_fixes_are_never_taken_for_visits():
    with collect_notes() as notes:
        records, _, kind = read_inferring(DRIVE, SourceSettings())
    assert (kind, len(records)) == ("vehicle", 4)
    assert 'kind = "vehicle"' in notes[0]
    with pytest.raises(InputError, match=r"visits or raw GPS fixes\. Set kind"):
        read_inferring(track(range(0, 150, 15), range(10)), SourceSettings())


def test_sparse_records_are_visits_and_a_stated_kind_stands():
    assert read_inferring(track(range(0, 600, 60), range(10)), SourceSettings())[2] == "check-ins"
    assert len(read_inferring(DRIVE, SourceSettings(kind="check-ins"))[0]) == len(DRIVE)
