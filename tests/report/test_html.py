import re
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from stsepr_mesa.metrics.comparison import compare
from stsepr_mesa.metrics.registry import MEASURES
from stsepr_mesa.report.charts import actions_chart, average_day, histogram_chart
from stsepr_mesa.report.figures import add_legend, chart, data_uri, label_axes
from stsepr_mesa.report.html import render_report, write_report
from tests.metrics.tables import crowd, line, ring

TEXT = "<script>alert('Łódź')</script> {{ 1 }}"


@pytest.fixture(scope="module")
def comparison():
    return compare(crowd(40), crowd(40, 1), ring(40))


def ticks(start, hours):
    index = pd.date_range(start, periods=hours, freq="h", tz="Europe/London")
    nine = (index.hour == 9) * 10
    return pd.DataFrame(
        {"moves": nine, "work": nine, "at_home": 7, "corrections": 1, "postponements": 0}, index
    )


@pytest.mark.slow
def test_the_report_is_one_inert_file_beside_its_scores(comparison, tmp_path):
    write_report(comparison, tmp_path, title=TEXT, facts={TEXT: TEXT}, series=ticks("2024-03-30", 71))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["report.html", "scores.csv"]
    pd.testing.assert_frame_equal(pd.read_csv(tmp_path / "scores.csv"), comparison.scores)

    assert "<script" not in page
    assert page.count("&lt;script&gt;alert(&#39;Łódź&#39;)&lt;/script&gt; {{ 1 }}") == 4
    assert all(link.startswith(("data:", "#")) for link in re.findall(r'(?:src|href)="([^"]*)', page))
    assert page.count("<img") == len(comparison.counted) + 3
    assert page.index(comparison.headline) < page.index("<h2>")
    assert "30 moves, 71" in page
    for row in comparison.scores.query("score == 'kl'").itertuples():
        assert f'{row.value:.4f}<small title="noise floor">{row.floor:.4f}<' in page


@pytest.mark.filterwarnings("error", "ignore::DeprecationWarning:pyproj")
def test_one_record_against_none():
    record = line(("x", 0, 0)).assign(lat=51.5, lng=-0.1)
    page = render_report(compare(record, record.assign(action="start")), title="t", series=ticks("2024", 2))
    assert "There is too little to tell" in page
    assert "There is no noise floor" in page
    assert not re.search(r"\b(nan|None)\b", re.sub(r'src="[^"]*"', "", page))


def test_a_chart_draws_the_shares_that_are_scored(comparison):
    figure = histogram_chart(MEASURES["jump_length"], comparison.real, comparison.synthetic)
    (axes,) = figure.axes
    for steps, side in zip(axes.patches, (comparison.real, comparison.synthetic), strict=True):
        counts = side.histograms["jump_length"]
        np.testing.assert_allclose(steps.get_data().values, counts / counts.sum())
    for label in axes.get_xticklabels():
        assert label.get_position()[0] == pytest.approx(
            MEASURES["jump_length"].bin_of(float(label.get_text()))
        )
    assert data_uri(figure) == data_uri(figure)


def test_the_average_day_is_on_the_wall_clock():
    (axes,) = actions_chart(average_day(ticks("2024-03-30", 71))).axes
    assert [steps.get_data().values.tolist() for steps in axes.patches] == [[0] * 9 + [10] + [0] * 14]


def test_dollar_signs_in_figures_stay_text():
    figure, axes = chart()
    text = r"$\no_such_symbol{$"
    axes.plot([0, 1], label=text)
    label_axes(axes, text, text)
    add_legend(axes)
    assert data_uri(figure).startswith("data:image/png")


@pytest.mark.slow
def test_slow_modules_stay_unloaded():
    code = (
        "import sys, stsepr_mesa.metrics.comparison; assert 'matplotlib' not in sys.modules;"
        "import stsepr_mesa.report.html; assert not {'scipy.stats', 'matplotlib.pyplot'} & set(sys.modules)"
    )
    subprocess.run([sys.executable, "-c", code], check=True)
