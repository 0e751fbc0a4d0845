"""`stsepr export --what records` writes a file that loads with the very settings of the original."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.cli import main
from stsepr_mesa.data.time_styles import in_style, style_of
from stsepr_mesa.fitting.inputs import read_tables
from stsepr_mesa.runs.folder import write_run
from tests.helpers import MONDAY, wanderers
from tests.rides.metro import STATIONS, trips

ROME = {"timezone": "Europe/Rome"}
QUICK = {"model": "d-epr"}  # it needs no fit
AT = STATIONS.set_index("station_id")


def unix(times):
    return times.dt.tz_localize("Europe/Rome").dt.as_unit("s").astype("int64")


def visits():
    table = wanderers(12, 14).round({"lat": 5, "lng": 5})
    return table.assign(datetime=table["datetime"].dt.floor("s")).sort_values("datetime", ignore_index=True)


def check_ins(path):
    table = visits().rename(columns={"uid": "=who", "datetime": "quando"})[["lng", "quando", "=who", "lat"]]
    table = table.assign(quando=table["quando"].dt.strftime("%d/%m/%Y %H:%M:%S"), venue="Bar Segreto")
    table.to_csv(path / "in.csv", sep=";", decimal=",", index=False, lineterminator="\r\n")
    return {"columns": {"uid": "=who", "datetime": "quando"}, "day_first": True, **QUICK}


def without_a_header(path):
    table = visits().sort_values(["uid", "datetime"], ascending=[True, False])
    utc = (
        table["datetime"].dt.tz_localize("Europe/Rome").dt.tz_convert("UTC").dt.strftime("%Y-%m-%dT%H:%M:%SZ")
    )
    table = table.assign(uid=table["uid"].str[1:], datetime=utc, venue=7)
    table.to_csv(path / "in.txt.gz", sep="\t", header=False, index=False)
    return QUICK


def recorded_in_utc(path):
    table = visits()
    date, time = (table["datetime"].dt.strftime(pattern) for pattern in ("%Y%m%d", "%H:%M:%S"))
    table.assign(date=date, time=time).drop(columns="datetime").to_csv(path / "in.csv", index=False)
    return {"recorded_in": "UTC", **ROME, **QUICK}


def parquet(path):
    table = visits()
    table = table.assign(
        uid=table["uid"].str[1:].astype(int), datetime=table["datetime"].dt.tz_localize("UTC")
    )
    table.to_parquet(path / "in.parquet")
    return QUICK


def phones(path):
    table = visits()
    cell = 500 + table["lat"].factorize()[0]
    table.assign(datetime=unix(table["datetime"]) * 1000, cell_id=cell).to_csv(path / "in.csv", index=False)
    return {"kind": "cellular", **QUICK}


def trips_in_one_row(path):
    table = trips(40, 7)
    table.insert(0, "trip", 5000 + 3 * table.index)
    table["length"] = (table["end_time"] - table["start_time"]).dt.total_seconds().astype(int)
    table.to_csv(path / "in.csv", index=False)
    return {"stations": STATIONS}


def trips_with_positions(path):
    table = trips(40, 7).rename(columns={"card_id": "plate"})
    for side, ids in (("start", table.pop("origin")), ("end", table.pop("destination"))):
        table[[f"{side}_lat", f"{side}_lng"]] = AT.loc[ids].to_numpy()
    table.assign(start_time=unix(table["start_time"]), end_time=unix(table["end_time"])).to_csv(
        path / "in.tsv", sep="\t", index=False
    )
    return {}


def taps_in_two_rows(path):
    table = trips(40, 7)
    sides = (("start_time", "origin", "E"), ("end_time", "destination", "U"))
    taps = pd.concat(
        pd.DataFrame({"time": table[time], "card": table["card_id"], "station": table[at], "in/out": word})
        for time, at, word in sides
    )
    taps.sort_values("time").to_csv(path / "in.csv", index=False)
    return {"stations": STATIONS, "entry_value": "E", "whole_days": False}


def gps_fixes(path):
    """Cabs that drive for 20 minutes of every hour."""
    rng, minutes, tracks = np.random.default_rng(0), np.arange(24 * 60), []
    for cab in range(8):
        stops = AT.to_numpy()[rng.integers(20, size=25)]
        along = minutes // 60 + np.maximum(minutes % 60 - 40, 0) / 20
        lat, lng = (np.interp(along, range(25), axis) + rng.normal(0, 1e-5, len(along)) for axis in stops.T)
        time = unix(pd.Series(MONDAY + pd.to_timedelta(minutes, "min")))
        tracks.append(pd.DataFrame({"lat": lat, "lon": lng, "cab": f"cab{cab}", "time": time}))
    pd.concat(tracks).round(6).to_csv(path / "in.csv", index=False)
    return {"days": 3, **QUICK}


def derived_passages(path):
    gps_fixes(path)
    fixes = pd.read_csv(path / "in.csv")
    fixes[~(fixes["time"] // 60 % 60).between(1, 39)].to_csv(
        path / "in.csv", index=False
    )  # silent while parked
    return {"stations": STATIONS, "kind": "camera", "camera_radius": 100, "pause": 25}


def export(run, out):
    with pytest.raises(SystemExit) as stop:
        main(["export", str(run), "--what", "records", "--out", str(out)])
    return stop.value.code


def exported(make, path, **changes):
    settings = make(path) | changes
    scenario = Scenario(records=next(path.glob("in.*")), **settings)
    model = MobilityModel(scenario, engine="compiled")
    records = model.run()
    (path / "run").mkdir()
    write_run(model, path / "run")
    status = export(path / "run", path / "out")
    return scenario, records[records["action"] != "start"], status or next((path / "out").glob("records.*"))


def lines(path):
    return (gzip.decompress(path.read_bytes()) if path.suffix == ".gz" else path.read_bytes()).split(b"\n")


VISITS = [check_ins, without_a_header, recorded_in_utc, parquet, phones]


@pytest.mark.slow
@pytest.mark.parametrize("make", [*VISITS, trips_in_one_row, trips_with_positions, taps_in_two_rows])
def test_the_export_loads_with_the_settings_of_the_original(make, tmp_path):
    scenario, made, file = exported(make, tmp_path)
    real, again = read_tables(scenario), read_tables(scenario.replace(records=file))
    assert file.suffixes == scenario.records.suffixes
    assert again.kind == real.kind
    assert set(again.records["uid"]).isdisjoint(real.records["uid"])
    assert again.records["uid"].nunique() == made["uid"].nunique()
    order = ["datetime", "lat", "lng"]
    ours, theirs = (each.round({"lat": 5, "lng": 5}).sort_values(order) for each in (made, again.records))
    assert theirs["datetime"].tolist() == ours["datetime"].tolist()
    np.testing.assert_allclose(theirs[["lat", "lng"]], ours[["lat", "lng"]], atol=2e-5)
    assert "hop" not in made or theirs["hop"].sum() == made["hop"].sum()
    layouts = [each.records.attrs["layout"] for each in (real, again)]
    for column in (column for layout in layouts for column in layout["columns"]):
        column.pop("digits", None)
        if column.get("role") == "uid":  # new ids are numbers even if the real ones were not
            column.pop("is_number", None)
    assert layouts[0] == layouts[1]


@pytest.mark.slow
@pytest.mark.parametrize("make", [gps_fixes, derived_passages])
def test_vehicles_come_back_as_fixes(make, tmp_path):
    scenario, made, file = exported(make, tmp_path)
    real, again = read_tables(scenario), read_tables(scenario.replace(records=file))
    assert lines(file)[0] == b"lat,lon,cab,time"
    assert again.kind == real.kind
    assert len(again.records) == pytest.approx(len(made), rel=0.3)


@pytest.mark.slow
def test_other_columns_are_empty_names_stay_text_and_the_profile_holds_no_cell(tmp_path, capsys):
    *_, file = exported(check_ins, tmp_path)
    header, first = lines(file)[:2]
    assert header == b"lng;quando;'=who;lat;venue\r"
    assert first.startswith(b"9,")
    assert first.endswith(b";\r")
    assert "hold no data: venue" in capsys.readouterr().err
    layout = json.dumps(json.loads((tmp_path / "run/profile.json").read_text())["layout"])
    assert not any(cell in layout for cell in ("Segreto", "p1", "2024", "45"))


@pytest.mark.slow
def test_a_serial_number_and_a_duration_are_worked_out(tmp_path):
    table = pd.read_csv(exported(trips_in_one_row, tmp_path)[2], parse_dates=["start_time", "end_time"])
    assert table["trip"].tolist() == list(range(1, len(table) + 1))
    assert table["length"].tolist() == (table["end_time"] - table["start_time"]).dt.total_seconds().tolist()
    assert table["start_time"].is_monotonic_increasing
    assert table["card_id"].between(10_000, 10_039).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    ("changes", "message"), [(QUICK, "not paired into entries"), ({"tile_size": 500}, "run on other tiles")]
)
def test_a_run_that_cannot_fill_the_layout_says_why(changes, message, tmp_path, capsys):
    assert exported(trips_in_one_row, tmp_path, **changes)[2] == 2
    assert message in capsys.readouterr().err


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-01-05 07:08:09", "2024-07-25 17:08:09"],
        ["2024-01-05T06:08:09Z", "2024-07-25T15:08:09Z"],
        ["2024-01-05T07:08:09+01:00", "2024-07-25T17:08:09+02:00"],
        ["2024-01-05 07:08:09.000", "2024-07-25 17:08:09.000"],
        ["2024-01-05 06:08:09 UTC", "2024-07-25 15:08:09 UTC"],
        ["Fri Jan 05 06:08:09 +0000 2024", "Thu Jul 25 15:08:09 +0000 2024"],
        ["1/5/2024 7:08", "7/25/2024 17:08"],
        ["01/05/2024 07:08:09 AM", "07/25/2024 05:08:09 PM"],
        ["05.01.2024 07:08", "25.07.2024 17:08"],
        ["05/01/24 07:08", "25/07/24 17:08"],
        ["20240105070809", "20240725170809"],
        ["7:08:09", "17:08:09"],
        ["05-Jan-2024", "25-Jul-2024"],
        ["1704434889000", "1721920089000"],
    ],
    ids=lambda cells: cells[0],
)
def test_times_are_written_as_the_column_writes_them(cells):
    times = pd.to_datetime(pd.Series(["2024-01-05 07:08:09", "2024-07-25 17:08:09"])).dt.tz_localize(
        "Europe/Rome"
    )
    style = style_of(pd.Series(cells, name="when"), None)
    assert in_style(times, style, None).astype(str).tolist() == cells
