"""The dialog for one's own data, in real Chromium."""

import html
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from stsepr_mesa.app.workspace import MAX_UPLOAD_BYTES
from tests.app.actions import (
    apply,
    choose,
    chosen,
    download,
    enter,
    eventually,
    finish,
    press,
    unfold,
    upload,
    use_model,
)
from tests.helpers import wanderers
from tests.surveys import survey_tables

pytestmark = pytest.mark.slow

DROP = """(box, [name, text]) => {
  const dataTransfer = new DataTransfer();
  dataTransfer.items.add(new File([text], name));
  box.dispatchEvent(new DragEvent("drop", { dataTransfer, bubbles: true, cancelable: true }));
}"""
# The next large message is lost, and the connection with it.
LOSE_A_PIECE = """() => {
  const send = WebSocket.prototype.send;
  WebSocket.prototype.send = function (message) {
    if (!(message.byteLength > 1e6)) return send.call(this, message);
    WebSocket.prototype.send = send;
    window.lost = true;
    this.close();
  };
}"""


def test_uploads_good_and_bad(page, app, own_files, tmp_path):
    records, friends, uids = own_files
    records = records.rename(tmp_path / "padded.csv")
    bad, large = tmp_path / "<b>bad.csv", tmp_path / "large.csv"
    bad.write_text("colour,size\nred,3\n")
    with large.open("wb") as file:
        file.truncate(MAX_UPLOAD_BYTES + 1)
    press(page, "Step")
    for path, message in ((bad, bad.name), (large, "large.csv is over the app's limit of 200 MB")):
        upload(page, Records=path)
        expect(page.locator(".refusal")).to_contain_text(message)
        expect(page.get_by_role("button", name="Apply")).to_be_disabled()

    header, *rows = records.read_text(encoding="utf-8").splitlines()
    padded = [f"{row},{'x' * 25_000}" for row in [*rows, "007,2024-03-05 03:00,0,0"]]  # several pieces
    records.write_text("\n".join([f"{header},remark", *padded]), encoding="utf-8")
    page.evaluate(LOSE_A_PIECE)
    upload(page, Records=records)
    assert page.evaluate("lost")
    expect(page.locator(".understood")).to_contain_text("6, with 210 records")
    expect(page.locator(".preview .notes")).to_contain_text("(0, 0)")
    expect(page.locator(".preview .notes")).to_be_in_viewport()
    page.locator(".upload-friends").evaluate(DROP, [friends.name, friends.read_text(encoding="utf-8")])
    expect(page.locator(".filename:not(:empty)")).to_have_text([records.name, friends.name])
    enter(page, "Time zone", "Mars/Olympus")
    expect(page.locator(".refusal")).to_contain_text("“Time zone” 'Mars/Olympus': not a time zone")
    enter(page, "Time zone", "Europe/Paris")
    page.get_by_text("Keep the real ids").click()
    expect(page.locator(".understood")).to_contain_text("on the clock of Europe/Paris")
    expect(page.locator(".extent")).to_contain_text("150 people")  # the run is as it was
    expect(page.locator(".time")).to_contain_text("01:00")
    apply(page)
    expect(page.locator(".extent")).to_contain_text("6 people")

    enter(page, "Find an id", "007")
    expect(page.locator(".friends button span")).to_have_text([uids[0]])
    page.locator(".friends button").click()
    expect(page.locator(".card h2 span")).to_have_text(f"Person {uids[0]}")
    expect(page.locator(".stsepr-page img")).to_have_count(0)

    upload(page)
    cross = page.get_by_role("button", name="Remove the records").bounding_box()
    page.mouse.click(cross["x"] + cross["width"] / 2, cross["y"] + cross["height"] / 2)
    expect(page.locator(".filename:not(:empty)")).to_have_text([friends.name])
    press(page, "Cancel")
    expect(chosen(page, "City")).to_have_text("Your data: padded")
    assert [path.read_bytes() for path in app.temporary.rglob(records.name)] == [records.read_bytes()]
    page.goto("about:blank")
    eventually(page, lambda: not list(app.temporary.rglob(records.name)))


def test_trips_then_a_survey_then_visits_each_leave_nothing_to_the_next(page, tmp_path):
    visits = wanderers(44, 7)
    places = visits.drop_duplicates(["lat", "lng"])[["lat", "lng"]].reset_index(drop=True)
    stops = visits.merge(places.reset_index(names="id"), how="left")
    trips = pd.DataFrame(
        {
            "Usuario": stops["uid"],
            "Inicio": stops["datetime"],
            "Fin": stops["datetime"] + pd.Timedelta(minutes=5),
            "Desde": stops["id"].shift(fill_value=0),
            "Hasta": stops["id"],
        }
    )
    tables = dict(zip(("persons", "survey"), survey_tables(), strict=True))
    tables |= {"trips": trips, "stations": places.reset_index(names="id")}
    tables["visits"] = visits[["uid", "datetime", "lat", "lng"]]
    for name, table in tables.items():
        table.to_csv(tmp_path / f"{name}.csv", index=False)

    upload(page, Records=tmp_path / "trips.csv")
    expect(page.locator(".refusal")).to_contain_text("also set “Kind of data” and “Stations”")
    expect(page.locator(".sample th")).to_have_text(list(trips))
    choose(page, "Kind of data", "Trips or taps")
    for role, name in zip(("uid", "datetime", "end_datetime", "origin", "destination"), trips, strict=True):
        choose(page, role, name)
    expect(page.locator(".refusal")).to_contain_text("under “Stations”")
    upload(page, Stations=tmp_path / "stations.csv")
    enter(page, "Time zone", "Asia/Tokyo")
    apply(page)
    expect(page.locator(".extent")).to_contain_text("44 people")
    expect(page.locator(".time")).to_contain_text("JST")
    use_model(page, "sts-epr-plus")  # whose people ride, and neither explore nor return
    expect(page.locator(".notes[role=status]")).to_contain_text("people ride")
    expect(page.locator(".setting-rho")).to_have_count(0)
    use_model(page, "sts-epr")
    expect(page.locator(".setting-rho")).to_have_count(1)

    upload(page, Records=tmp_path / "visits.csv")
    expect(page.locator(".preview .notes")).to_contain_text(
        "Cleared, as they went with the earlier data: stations.csv, “Kind of data”, “Columns”, “Time zone”."
    )
    apply(page)
    expect(page.locator(".time")).to_have_text("00:00")
    finish(page)
    unfold(page, "Download")
    report = html.unescape(download(page, "Report").read_text(encoding="utf-8"))
    assert "22 real people whom the fit never saw" in report
    assert "Paths of four stops" in report

    use_model(page, "sts-epr-plus")
    upload(page, Records=tmp_path / "survey.csv", Persons=tmp_path / "persons.csv")
    expect(page.locator(".understood")).to_contain_text("Travel survey")
    apply(page)
    expect(chosen(page, "City")).to_have_text("Your data: survey")


@pytest.mark.parametrize(
    ("kind", "person", "place"), [("Phone towers", "uid", "tower"), ("Camera passages", "plate", "camera")]
)
def test_towers_and_cameras_load_with_their_stations(page, tmp_path, kind, person, place):
    visits = wanderers(12, 7).rename(columns={"uid": person})
    visits[place] = visits.groupby(["lat", "lng"]).ngroup()
    visits[[person, "datetime", place]].to_csv(tmp_path / "seen.csv", index=False)
    visits[[place, "lat", "lng"]].drop_duplicates().to_csv(tmp_path / "sites.csv", index=False)
    upload(page, Records=tmp_path / "seen.csv", Stations=tmp_path / "sites.csv")
    choose(page, "Kind of data", kind)
    expect(page.locator(".understood")).to_contain_text(f"Read as{kind}")
    expect(page.locator(".understood")).to_contain_text(f"Stations{visits[place].nunique()}")
    apply(page)
    finish(page)
    expect(page.locator(".extent")).to_have_text("12 people · finished")


def test_gps_fixes_become_stops(page, tmp_path):
    visits = wanderers(8, 3).set_index("datetime").groupby("uid")[["lat", "lng"]]
    visits.resample("1min").ffill().to_csv(tmp_path / "fixes.csv")
    upload(page, Records=tmp_path / "fixes.csv")
    expect(page.locator(".refusal")).to_contain_text("may be visits or raw GPS fixes. Set “Kind of data”")
    choose(page, "Kind of data", "GPS fixes")
    expect(page.locator(".understood")).to_contain_text(re.compile(r"GPS fixes.*8, with \d+ stops"))
    apply(page)
    finish(page)
    expect(page.locator(".extent")).to_have_text("8 people · finished")


def test_a_census_loads_with_its_commutes(page, tmp_path):
    rows = [f"z{n},{48.85 + 0.01 * (n % 3)},{2.35 + 0.01 * (n // 3)},{10 + n}" for n in range(9)]
    (tmp_path / "tracts.csv").write_text("\n".join(["zone,lat,lng,folk", *rows]))
    flows = ["home_zone,work_zone,workers", *(f"z{n},z4,5" for n in range(9))]
    (tmp_path / "flows.csv").write_text("\n".join(flows))
    use_model(page, "sts-epr-plus")
    upload(page, Zones=tmp_path / "tracts.csv", Commutes=tmp_path / "flows.csv")
    expect(page.locator(".refusal")).to_contain_text("“Zone columns”")
    unfold(page, "More ways of reading")
    enter(page, "Zone columns", "population=folk")
    expect(page.locator(".understood")).to_contain_text("9 zones with 126 residents")
    apply(page)
    expect(page.locator(".extent")).to_contain_text("126 people")
    expect(page.locator(".notes[role=status]")).to_contain_text("The data have no dates")
    finish(page)
    unfold(page, "Download")
    work = pd.read_parquet(download(page, "Stays (Parquet)")).query("purpose == 'work'")
    assert len(work) > 20
    assert (work["tile"] == "z4").mean() > 0.6  # as the commutes say; without them, about a ninth
