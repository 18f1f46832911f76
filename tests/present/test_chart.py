import re

import pytest

from cockpit.model.scaling import ChartPoint
from cockpit.present.panes.chart import Timescale, hpa_chart
from tests.analysis.hpa.build import CPU


def rows(past, coming=(), now=5.5, width=60, height=6):
    return [text.plain for text in hpa_chart(past, coming, CPU, Timescale(now, 1, 60), width, height)]


@pytest.mark.parametrize("counts", [[2, 2, 3, 3], [2, 3, 3, 3], [10, 12, 12, 12]])
def test_counts_never_run_together(counts):
    points = [ChartPoint(at / 40 + 0.01, 40, replicas) for at, replicas in enumerate(counts)]
    (row,) = (
        row for row in rows([ChartPoint(0, 40, counts[0]), *points], now=0.5) if row.startswith("replicas")
    )
    assert re.findall(r"\d+", row) == [str(counts[0]), str(counts[-1])]


@pytest.mark.parametrize("width", [40, 78, 196])
@pytest.mark.parametrize("age", [0, 3, 45, 5000])
def test_it_fills_its_width_from_the_start(age, width):
    drawn = rows([ChartPoint(0, 40, 2)], now=age, width=width)
    (bottom,) = (row for row in drawn if row.lstrip().startswith("cpu"))
    assert re.fullmatch(" +cpu █+┊█+", bottom) and len(bottom) == width
    assert drawn[-1].index("now") + 1 == bottom.index("┊")


def test_the_forecast_stands_at_its_time_to_the_right_of_now():
    drawn = rows([ChartPoint(0, 10, 4)], [ChartPoint(5.5 + 30, 20, 2)], width=89)
    future = next(row for row in drawn if row.startswith("replicas")).partition("┊")[2]
    assert future == "┄" * 9 + "2" + "┄" * 10
    assert drawn[-1].endswith("+60 s")
