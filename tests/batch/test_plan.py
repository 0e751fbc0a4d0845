import itertools
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from stsepr_mesa import InputError, Scenario
from stsepr_mesa.batch.plan import Batch

SHARES = st.lists(st.floats(0, 1), min_size=1, max_size=4, unique=True)


def written(path, text):
    path.parent.mkdir(exist_ok=True)
    path.write_text(text, encoding="utf-8")
    return path


@pytest.mark.slow
@given(SHARES, SHARES, st.integers(1, 4))
def test_a_sweep_is_the_product_of_its_values(rhos, alphas, replicates):
    batch = Batch(Scenario.load("nyc"), sweep={"rho": rhos, "alpha": alphas}, replicates=replicates)
    assert len(batch) == len(rhos) * len(alphas) * replicates
    assert [(c.scenario.rho, c.scenario.alpha) for c in batch.combinations] == [
        *itertools.product(rhos, alphas)
    ]


def test_a_swept_model_brings_its_own_defaults():
    batch = Batch(Scenario.load("nyc"), sweep={"model": ["sts-epr", "geosim"], "rho": np.array([0.5])})
    assert [each.scenario.scheduler for each in batch.combinations] == ["diary", "waiting-time"]
    assert batch.combinations[1].name == "model = geosim, rho = 0.5"


def test_cases_cross_the_sweep_and_arguments_win(tmp_path):
    text = """
        base = "nyc"
        replicates = 3
        sweep = { rho = [0.1, 0.2], gamma = [0.3, 0.4] }
        cases = [{ name = "long", days = 9, alpha = 0.9 }, { name = "short", days = 1 }]
    """
    file = written(tmp_path / "b.toml", text)
    assert len(Batch.load(file)) == 2 * 2 * 2 * 3
    batch = Batch.load(file, sweep={"rho": [0.7]}, changes={"gamma": 0.5, "alpha": 0.1}, replicates=1)
    assert [each.labels for each in batch.combinations] == [
        {"case": c, "rho": 0.7} for c in ("long", "short")
    ]
    assert [(c.scenario.days, c.scenario.gamma, c.scenario.alpha) for c in batch.combinations] == [
        (9, 0.5, 0.1),
        (1, 0.5, 0.1),
    ]


def test_paths_are_relative_to_the_file_that_states_them(tmp_path):
    written(tmp_path / "first" / "base.toml", 'sweep = { records = ["a.csv", "{data}/b.csv"] }')
    text = 'base = "../first/base.toml"\ncases = [{ name = "x", friends = "f.csv" }]'
    batch = Batch.load(written(tmp_path / "second" / "b.toml", text), data="elsewhere")
    scenarios = [each.scenario for each in batch.combinations]
    assert [each.records for each in scenarios] == [tmp_path / "first" / "a.csv", Path("elsewhere/b.csv")]
    assert scenarios[0].friends == tmp_path / "second" / "f.csv"
    assert [each.labels["records"] for each in batch.combinations] == ["a.csv", "b.csv"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("sweep = { rho = [0.5, 5] }", "With rho = 5: rho = 5"),
        ("sweep = { rhoo = [0.5] }", "Did you mean 'rho'"),
        ("sweep = { rho = 0.5 }", "sweep.rho should be a list"),
        ("sweep = { rho = [] }", "sweep.rho has no values"),
        ("sweep = { days = [1, 1.0] }", "days = 1 twice"),
        ("sweep = { seed = [1, 2] }", "Set replicates"),
        ("sweep = [1]", r"\[sweep\] table"),
        ("replicates = 0", "replicates = 0"),
        ("replicates = 2.5", "replicates = 2.5"),
        ("replicates = 1_000_000_000", "the limit is 20,000"),
        ("replicates = 2\nseed = 9223372036854775807", "seed = "),
        ("cases = [{ rho = 0.5 }]", "case 1 needs a name"),
        ('cases = [{ name = "a" }, { name = "a" }]', "case 2 needs a name of its own"),
        ("[cases]\nrho = 0.5", r"\[\[cases\]\]"),
        ('cases = [{ name = "a", rho = 0.5 }]\nsweep = { rho = [1] }', "rho is swept and also set"),
    ],
)
def test_mistakes_are_named_with_their_file(tmp_path, text, message):
    with pytest.raises(InputError, match=rf"b\.toml: .*{message}"):
        Batch.load(written(tmp_path / "b.toml", f'base = "nyc"\n{text}'))


def test_an_endless_sweep_is_refused():
    with pytest.raises(InputError, match="the limit"):
        Batch(Scenario.load("nyc"), sweep={"people": itertools.count(1)})
