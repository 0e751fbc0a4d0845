"""Journeys of a length that nobody made do not occur."""

import pandas as pd
import pytest

from stsepr_mesa import MobilityModel, Scenario
from stsepr_mesa.metrics.measures import jump_length
from tests.helpers import ring_of_friends, wanderers


def two_cities(travellers=0):
    here, there = wanderers(), wanderers(seed=1)
    there = there.assign(uid="q" + there["uid"], lat=there["lat"] - 3, lng=there["lng"] + 3.5)
    away = here["uid"].isin([f"p{n}" for n in range(travellers)]) & (here["datetime"].dt.day == 7)
    return pd.concat([here.assign(lat=here["lat"] - 3 * away, lng=here["lng"] + 3.5 * away), there])


def flights(table):
    return (jump_length(table.drop(columns="action", errors="ignore")) > 100).sum()


@pytest.mark.slow
@pytest.mark.parametrize("model", ["sts-epr-plus", "sts-epr", "geosim", "timegeo"])
@pytest.mark.parametrize(
    "friends", [{}, {"friends": ring_of_friends(), "keep_ids": True}], ids=["new", "real"]
)
def test_nobody_flies_if_nobody_did(model, friends):
    table = MobilityModel(Scenario(records=two_cities(), model=model, **friends), engine="compiled").run()
    assert 0.3 < (table["lat"] < 44).mean() < 0.7
    assert flights(table) == 0


@pytest.mark.slow
def test_a_few_travellers_do_not_make_everyone_fly():
    records = two_cities(travellers=8)
    table = MobilityModel(Scenario(records=records, people=600), engine="compiled").run()
    assert 0 < flights(table) / len(table) < 3 * flights(records) / len(records)
