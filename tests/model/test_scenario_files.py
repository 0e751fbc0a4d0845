"""Scenario files as editors on Windows save them."""

import pytest

from stsepr_mesa import InputError, Scenario, load_inputs


def test_a_byte_order_mark_and_backslashes_work_anywhere(tmp_path):
    (tmp_path / "a.toml").write_bytes("# Café\r\nrecords = 'data\\new.csv'\r\n".encode("utf-8-sig"))
    assert Scenario.load(tmp_path / "a.toml").records == tmp_path.resolve() / "data" / "new.csv"


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('base = "nyc"'.encode("utf-16"), "Save it as UTF-8"),
        ("# Café".encode("cp1252"), "Save it as UTF-8"),
        (rb'records = "C:\Users\me\a.csv"', "single quotes"),
        (rb'records = "data\new.csv"', "single quotes"),
        (b'base = "nyc"\n[closures]\narea = [1, 2, 3, 4]', r"\[\[closures\]\]"),
        (b'base = "nyc"\n[[curfews]]\nhours = [22]', "too few values"),
        (b'base = "nyc"\nself = 1', "'self' is not a setting"),
        (b'records = "~$book.xlsx"', "There is no file"),
        pytest.param(b"a = " + b"[" * 5000, "cannot be read", id="nested"),
    ],
)
def test_a_mistake_is_named(tmp_path, content, message):
    (tmp_path / "a.toml").write_bytes(content)
    with pytest.raises(InputError, match=message):
        load_inputs(Scenario.load(tmp_path / "a.toml"))


def test_records_in_place_of_a_scenario_get_the_flag(tmp_path):
    (tmp_path / "a.csv").write_text("uid,datetime,lat,lng\n")
    with pytest.raises(InputError, match="--records"):
        Scenario.load(tmp_path / "a.csv")
