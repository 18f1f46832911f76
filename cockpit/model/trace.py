"""Holds a total load over time, as the simulator reads it."""

from collections.abc import Iterable
from itertools import pairwise
from statistics import median_low

from cockpit.model.errors import BadInput
from cockpit.model.record import record
from cockpit.model.text import span

MOST_ROWS, MOST_DAYS = 1_000_000, 800
_FEWEST_REGULAR_ROWS, _REGULAR_SHARE = 10, 0.8


@record
class Gap:
    start: float
    end: float


@record
class RangeQuery:
    url: str
    text: str
    end: float
    seconds: float
    step: float
    tenant: str = ""


@record
class Trace:
    """Loads at times that count from the first. Each holds until the next, and the last ends the trace."""

    name: str
    times: tuple[float, ...]
    loads: tuple[float, ...]
    began: float | None = None  # in Unix seconds, if the source gives dates
    gaps: tuple[Gap, ...] = ()
    unit: str = ""
    skipped_lines: tuple[int, ...] = ()  # of a file, such as its totals
    repeated_lines: tuple[int, ...] = ()  # lines of a file that are exact copies of an earlier one
    empty_ends: float = 0  # seconds before the first load and after the last, which are left out
    per_pod: float | None = None  # the load that fills one Pod's request, where the source knows it

    @property
    def seconds(self) -> float:
        return self.times[-1]

    @classmethod
    def of(
        cls, name: str, rows: Iterable[tuple[float, float | None]], dated: bool, regular: bool = True
    ) -> "Trace":
        """Makes a trace from rows in any order.

        A load of None opens a gap. So do missing rows, if a `regular` source keeps to one interval.
        """
        ordered = sorted(rows, key=lambda row: row[0])
        known = [(at, load) for at, load in ordered if load is not None]
        if len(known) < 2 or known[0][0] == known[-1][0]:
            raise BadInput(f"{name} needs a load at two times at least, since a trace ends at its last row")
        first, last = known[0][0], known[-1][0]
        if last - first > MOST_DAYS * 86400:
            raise BadInput(
                f"{name} spans {span(last - first)}, and the limit is {MOST_DAYS} days. "
                "Check its earliest and latest times"
            )
        inside = [(at - first, load) for at, load in ordered if first <= at <= last]
        times, loads = tuple(at - first for at, _ in known), tuple(load for _, load in known)
        empty_ends = first - ordered[0][0] + ordered[-1][0] - last
        return cls(
            name, times, loads, first if dated else None, _gaps(inside, regular), empty_ends=empty_ends
        )


def _usual_interval(times: list[float]) -> float | None:
    """Gives the usual time between rows, or None if the trace has a row only where the load changes."""
    intervals = [later - at for at, later in pairwise(times)]
    usual = median_low(intervals)
    alike = sum(abs(interval - usual) <= usual / 4 for interval in intervals)
    if len(times) >= _FEWEST_REGULAR_ROWS and alike >= _REGULAR_SHARE * len(intervals):
        return usual
    return None


def _gaps(rows: list[tuple[float, float | None]], regular: bool) -> tuple[Gap, ...]:
    usual = _usual_interval([at for at, _ in rows]) if regular else None
    gaps: list[Gap] = []
    for (at, load), (later, _) in pairwise(rows):
        if load is None:
            start = at
        elif usual and later - at > 1.5 * usual:
            start = at + usual
        else:
            continue
        if gaps and gaps[-1].end == start:
            start = gaps.pop().start
        gaps.append(Gap(start, later))
    return tuple(gaps)
