import pytest

from cockpit.model.scaling import ChartPoint
from cockpit.present.panes.chart import history
from tests.analysis.hpa.build import CPU


@pytest.mark.parametrize(
    ("counts", "row"),
    [([2, 2, 2, 3, 3, 3], "2──3──"), ([2, 3, 3, 3, 3, 3], "2─3───"), ([10, 10, 12, 12, 12, 12], "10─12─")],
)
def test_counts_never_run_together(counts, row):
    points = [ChartPoint(at + 0.5, 40, replicas) for at, replicas in enumerate(counts)]
    assert history(points, CPU, now=5.5, step=1, width=11, rows=1)[-1].plain == f"pods {row}"
