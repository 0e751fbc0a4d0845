"""A survey's own purposes and modes."""

import pytest

from stsepr_mesa import InputError, Scenario
from stsepr_mesa.core.messages import collect_notes
from stsepr_mesa.data.survey import MODES, PURPOSES
from stsepr_mesa.data.tables import Table
from stsepr_mesa.sources.diaries.labels import guess_purpose, read_modes
from stsepr_mesa.sources.settings import SourceSettings
from stsepr_mesa.sources.survey import read_survey
from tests.surveys import survey_tables

_, TRIPS = survey_tables(40)
LABELS = {
    "home": "Home|Return home from work|Work to home|Work from home (paid)|Volver a casa|nach Hause",
    "work": "Went to primary workplace|Home to work|Employer's business|Work-related meal|Al trabajo|Arbeit",
    "education": "Attend school as a student|univ|Al estudio|École",
    "shop": "Buy goods (groceries, clothes, gas)|Compras (hogar)|Einkauf",
    "leisure": "Visit friends at home|EatOut|Buy meals (snack, carry-out)|Workout|Recreación|Ver a alguien",
    "other": "Escort to school|Personal business|Health care visit|Post office|Second home|Trámites",
    "transfer": "Change type of transportation|change_mode",
    "unknown": "I don't know|Sin_dato|-9",
    None: "Home-based work|HBW|7|homing",
}
WAYS = {
    "walk": "Walk|On foot|A pie hasta 10 cuadras|zu Fuß",
    "bike": "Bicycle|E-bike|Public bike|Vélo",
    "car": "Car passenger|SHARED2FREE|Auto conductor|SUV|Motor vehicle|Pkw",
    "transit": "WALK_LOC|Autobús|Bus passenger|Streetcar|U-Bahn|Transporte público|Park and ride",
    "other": "Motorbike|Moto pasajero|Taxi",
}


@pytest.mark.parametrize("ours", LABELS)
def test_common_purposes(ours):
    labels = LABELS[ours].split("|")
    assert {label: guess_purpose(label) for label in labels} == dict.fromkeys(labels, ours)


@pytest.mark.parametrize("ours", WAYS)
def test_common_modes(ours):
    labels = WAYS[ours].split("|")
    table = Table("t", TRIPS.head(len(labels)).assign(mode=labels), {"mode": "mode"})
    with collect_notes() as notes:
        assert read_modes(table, {}).meanings == dict.fromkeys(labels, ours)
    assert not notes


def test_codes_are_refused_until_they_are_explained():
    trips = TRIPS.assign(purpose=TRIPS["purpose"].map(PURPOSES.index), mode=TRIPS["mode"].map(MODES.index))
    with pytest.raises(InputError, match=r"""trip home.* has '0', '1'.* purposes = \{"0" = "home", "1" = """):
        read_survey(trips, SourceSettings())
    with pytest.raises(InputError, match=r"purposes of \d+% of the trips are not understood"):
        read_survey(trips, SourceSettings(purposes={0: "home"}))
    purposes = {f"{code:02}": ours for code, ours in enumerate(PURPOSES)}
    with pytest.raises(InputError, match=r"modes of 100% .* modes = \{"):
        read_survey(trips, SourceSettings(purposes=purposes))
    survey = read_survey(trips, SourceSettings(purposes=purposes, modes=dict(enumerate(MODES))))
    assert survey.trips[["purpose", "mode"]].equals(trips[["purpose", "mode"]])


def test_a_rare_label_counts_as_other_and_is_named_only_on_the_console(caplog):
    trips = TRIPS.replace({"shop": "Tienda"}).assign(
        purpose=lambda t: t["purpose"].mask(t.index == 0, "Ann's")
    )
    with collect_notes() as notes:
        survey = read_survey(trips, SourceSettings(purposes={"tienda": "shop"}))
    assert survey.trips["purpose"][0] == PURPOSES.index("other")
    assert "count as other" in notes[0]
    assert "Ann" not in notes[0]
    assert "Ann's" in caplog.text
    assert "shop = 'Tienda'" in caplog.text


def test_a_mapping_the_wrong_way_round_is_explained():
    with pytest.raises(InputError, match="write the survey's label first"):
        Scenario(purposes={"home": "Casa"})
