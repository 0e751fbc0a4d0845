import pytest

from stsepr_mesa import InputError, Scenario, load_inputs
from stsepr_mesa.core.messages import collect_notes

NAMES = {
    "cp1250": ["Paweł", "Řehoř"],
    "cp1251": ["Анна", "Борис"],
    "cp1253": ["Άννα", "Νίκος"],
    "cp932": ["佐藤", "田中"],
    "mac_romanian": ["Ștefan", "Mădălina"],
    "big5": ["陳", "林①"],
    "latin1": ["José", "Zoë"],
    "cp936": ["张伟", "王芳"],
}


def files(folder, names, encoding):
    """Records in a code page, and the friendship of their two people in UTF-8."""
    rows = [f"{name},2024-01-01 0{hour}:00,45.{hour},9.1" for name in names for hour in (1, 5)]
    (folder / "r.csv").write_text("\n".join(["uid,datetime,lat,lng", *rows]), encoding)
    (folder / "f.csv").write_text(f"source,target\n{names[0]},{names[1]}", "utf-8")
    return {"records": folder / "r.csv", "friends": folder / "f.csv", "model": "geosim"}


@pytest.mark.slow
@pytest.mark.parametrize(("encoding", "names"), NAMES.items())
def test_a_named_code_page_gives_the_ids_of_the_clean_file(tmp_path, encoding, names):
    inputs = load_inputs(Scenario(**files(tmp_path, names, encoding), encoding=encoding))
    assert inputs.ids.tolist() == sorted(names)
    assert inputs.edges.tolist() == [[0, 1]]


def test_an_assumed_code_page_names_the_setting(tmp_path):
    with collect_notes() as notes:
        load_inputs(Scenario(**files(tmp_path, ["José", "Zoë"], "cp1252")))
    assert any("encoding = " in text for text in notes)


@pytest.mark.parametrize(("encoding", "message"), [("klingon", "not an encoding"), ("ascii", "r.csv")])
def test_a_wrong_encoding_is_refused(tmp_path, encoding, message):
    with pytest.raises(InputError, match=message):
        load_inputs(Scenario(**files(tmp_path, NAMES["cp1251"], "cp1251"), encoding=encoding))
