from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa.data.stays import Stays, count_rows
from stsepr_mesa.metrics import measures
from stsepr_mesa.metrics.tracks import Tracks
from tests.metrics.tables import line


def test_records_keep_the_wall_clock_which_stands_still_in_a_repeated_hour():
    utc = pd.to_datetime(["2024-10-27 00:50", "2024-10-27 01:10", "2024-10-21 09:00"], utc=True)
    stays = Stays.of_records(
        pd.DataFrame({"uid": [*"bba"], "datetime": utc.tz_convert("Europe/London"), "tile": [4, 5, 4]})
    )
    assert stays.people[stays.person].tolist() == [*"bba"]
    assert (stays.hour.tolist(), stays.weekday.tolist()) == ([1, 1, 10], [6, 6, 0])
    assert (stays.seconds % (7 * 86_400)).tolist() == [6 * 86_400 + 6600] * 2 + [36_000]
    assert stays.arrives.tolist() == [False, True, False]


def test_some_rows_are_measured_as_a_table_of_those_rows_is():
    rows = ("a", 0, 1), ("a", 1, 3), ("b", 0, 1), ("c", 0, 3), ("c", 2, 7), ("c", 5, 1)
    table = line(*rows, tile=[km for *_, km in rows])
    table["leaving_datetime"] = table["datetime"] + pd.Timedelta(minutes=30)
    for whole in Stays.read(table), Tracks(table):
        stays = whole.where(whole.person != 1)  # b stays among its people, with no row
        for name in measures.__all__:
            found, expected = (getattr(measures, name)(side) for side in (stays, table[table["uid"] != "b"]))
            assert found.index.tolist() == expected.index.tolist(), name
            assert found.to_numpy() == pytest.approx(expected.to_numpy()), name


@given(st.lists(st.tuples(*[st.sampled_from([0, 1, 15, 255, 256, 2**16 - 1, 2**20])] * 3)))
def test_rows_are_counted_in_order(rows):
    columns, counts = count_rows(*np.array(rows, np.int32).reshape(-1, 3).T)
    assert list(zip(zip(*columns, strict=True), counts, strict=True)) == sorted(Counter(rows).items())
