"""Tables that are written part by part."""

import pandas as pd

from stsepr_mesa.analysis import writers


def test_text_may_begin_in_a_later_part(tmp_path):
    parts = [pd.DataFrame({"name": names}, dtype=object) for names in ([], [None], ["Main Street"], [None])]
    assert writers.parquet(parts, tmp_path / "roads.parquet", {}) == 3
    assert pd.read_parquet(tmp_path / "roads.parquet")["name"].fillna("").tolist() == ["", "Main Street", ""]
