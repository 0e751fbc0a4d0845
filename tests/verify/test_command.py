import shutil

import pandas as pd
import pytest

from stsepr_mesa.cli import main
from stsepr_mesa.metrics.registry import COLLECTIVE, INDIVIDUAL
from stsepr_mesa.scenario import BUNDLED
from stsepr_mesa.verify import verify
from tests.verify.town import commuters


def stsepr(*arguments):
    with pytest.raises(SystemExit) as stopped:
        main(["verify", *map(str, arguments)])
    return stopped.value.code


@pytest.mark.slow
def test_the_command_writes_the_table_and_the_report(tmp_path, capsys):
    commuters(people=20).to_csv(records := tmp_path / "town.csv", index=False)
    options = ["--model", "rwp", "--model", "buscope", "--seeds", 2, "--trajectories", records]
    assert (
        stsepr("--records", records, *options, "--timezone", "Europe/Berlin", "--out", tmp_path / "out") == 0
    )
    mape = pd.read_csv(tmp_path / "out" / "mape.csv")
    assert list(mape.columns) == ["use_case", "model", "measure", "mape"]
    assert mape["model"].unique().tolist() == ["rwp", "buscope", "town.csv", "repeat history"]
    assert mape["measure"].tolist() == [*COLLECTIVE, *INDIVIDUAL] * 4
    shown = capsys.readouterr()
    assert "For collective questions: buscope" in shown.out
    assert 'kind = "check-ins"' in shown.err
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "not anonymous" in page
    assert str(tmp_path) not in page


@pytest.mark.slow
def test_several_use_cases_give_the_cross_case_figures(tmp_path):
    (tmp_path / "base").mkdir()
    commuters(people=20).to_csv(tmp_path / "base" / "town.csv", index=False)
    (tmp_path / "base" / "cases.toml").write_text(
        '[[use_case]]\nname = "<b>$x^$"\nrecords = "town.csv"\nkind = "cellular"\n'
        '[[use_case]]\nrecords = "town.csv"\ntile_size = [3000]\n'
    )
    (tmp_path / "top.toml").write_text('base = "base/cases.toml"\nseeds = 1\nmodels = ["rwp", "where"]\n')
    result = verify(tmp_path / "top.toml")
    assert [case.name for case in result.cases] == ["<b>$x^$", "town"]
    result.write(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert 'id="across"' in page
    assert 'id="lessons"' in page
    assert "&lt;b&gt;$x^$" in page
    assert "<b>$x" not in page


def test_a_mistake_writes_nothing(tmp_path, capsys):
    assert stsepr("nyc", "--out", tmp_path / "out") == 2
    assert "give records" in capsys.readouterr().err
    assert not list(tmp_path.iterdir())


@pytest.mark.slow
def test_the_four_kinds_of_real_data(tmp_path, real_data):
    folder = shutil.copytree(BUNDLED / "mover", tmp_path / "scenarios" / "mover")
    for kind in ("vehicle", "payment", "cellular"):
        shutil.copytree(real_data / kind, tmp_path / "data" / kind)
    result = verify(folder / "four-kinds.toml", models=["rwp", "buscope"], seeds=1)
    cases = {case.name: case for case in result.cases}
    assert list(cases) == [
        "cabs 500 m",
        "cabs 1000 m",
        "cabs 2000 m",
        "cameras (derived)",
        "bike cards",
        "phones",
    ]
    assert result.mape["mape"].notna().all()
    trips = (
        pd.read_csv(real_data / "payment" / "trips_2015_10.csv").drop(columns="Viaje_Id").drop_duplicates()
    )
    assert cases["bike cards"].hops == len(
        trips.query("Inicio_del_viaje >= '2015-10-24' and Origen_Id != Destino_Id")
    )
    shared = result.scores.query("measure == 'common_part_of_commuters'").pivot(
        index="use_case", columns="model"
    )
    assert (shared["value", "buscope"] > shared["value", "rwp"]).all()


def test_ids_that_never_recur_get_no_individual_verdict(tmp_path):
    town = commuters(people=20)
    rides = town.assign(uid=town["uid"] + town["datetime"].dt.strftime("-%d"))
    result = verify(records=rides, models=["rwp", "buscope"], seeds=1)
    assert list(result.cases[0].advice) == ["collective"]
    assert "For individual questions: no verdict" in str(result)
    result.write(tmp_path / "out")
    page = (tmp_path / "out" / "report.html").read_text(encoding="utf-8")
    assert "No verdict on individual questions" in page
    assert "For individual questions" not in page


def test_nothing_written_holds_an_id_a_position_or_a_folder(tmp_path):
    town = commuters(people=20).assign(uid=lambda rows: "secret-" + rows["uid"])
    town.loc[0, "datetime"] -= pd.Timedelta(days=365)
    for folder in ("people", "one", "two"):
        (tmp_path / folder).mkdir()
    for uid, rows in town.groupby("uid"):
        pd.concat([rows, rows[-1:]]).to_csv(tmp_path / "people" / f"{uid}.csv", index=False)
    made = [tmp_path / folder / "made.csv" for folder in ("one", "two")]
    for path in made:
        pd.concat([town, town[-1:]]).to_csv(path, index=False)
    entered = [word for path in made for word in ("--trajectories", path)]
    options = ["--model", "buscope", "--seeds", 1, *entered, "--out", tmp_path / "out"]
    assert stsepr("--records", tmp_path / "people", *options) == 0
    written = "".join(path.read_text("utf-8") for path in (tmp_path / "out").iterdir())
    assert "one/made.csv" in written
    assert "left out 20 rows" in written
    assert "Left out 1 record" in written
    assert [word for word in ("secret", tmp_path.name, "° N") if word in written] == []


def test_twins_move_on_the_exact_map():
    settings = {"records": commuters(people=8), "tiling": "adaptive", "models": ["d-epr"], "seeds": 1}
    pd.testing.assert_frame_equal(verify(**settings).scores, verify(**settings, min_people=1).scores)
