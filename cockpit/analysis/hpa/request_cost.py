"""Estimates what one request costs, from how the HPA's metric rose under our own load or prober.

A peak that is judged by this cost is taken to consist of such requests, on top of the load that was there
before.
"""

import math
from bisect import bisect_right
from operator import attrgetter
from statistics import median

from cockpit.analysis.simulation.setup import pod_request
from cockpit.model.record import record
from cockpit.model.scaling import HpaInputs
from cockpit.model.snapshot import Snapshot

_SETTLING_SYNCS = 4  # before that, the metrics still show the time before
_LOOKS = 21
_LEAST_RISE = 1.5  # below this factor, the rise may be other traffic's


@record
class RequestCost:
    """`before` and `during` are totals over all Pods, in thousandths of the metric's unit."""

    rate: float
    before: int
    during: int

    def total_at(self, rate: float) -> int:
        return math.ceil(self.before + (self.during - self.before) * rate / self.rate)


def request_cost(snapshot: Snapshot) -> RequestCost | None:
    """Measures the cost during the latest load or, if there was no load, during the prober's run."""
    traffic, now = snapshot.traffic, snapshot.at
    tally, load = traffic.tally, traffic.last_load
    if load:
        rate, start, end = load.rate, load.since, min(now, load.until)
    elif tally and tally.workload == snapshot.target:
        rate, start, end = tally.rate, tally.started, tally.stopped or now
    else:
        return None
    chart = snapshot.hpa.chart

    def total_at(at: float) -> int | None:
        index = bisect_right(chart, at, key=attrgetter("at"))
        return chart[index - 1].total if index else None

    if end - start < _SETTLING_SYNCS * snapshot.cluster.settings.sync_period:
        return None
    looks = (total_at(end - (end - start) / 2 * n / _LOOKS) for n in range(_LOOKS))
    totals, before = [total for total in looks if total is not None], total_at(start)
    if before is None or not totals or median(totals) <= before * _LEAST_RISE:
        return None
    return RequestCost(rate, before, round(median(totals)))


def replicas_for(total: int, inputs: HpaInputs) -> int | None:
    """Returns how many replicas bring this total to the first metric's target.

    It returns None for a metric that the Pods do not share.
    """
    metric = inputs.autoscaler.metrics[0]
    if metric.target_type == "Value" or not metric.target:
        return None
    if metric.target_type == "AverageValue":
        return max(1, math.ceil(total / metric.target))
    request = pod_request(inputs, metric)
    return max(1, math.ceil(100 * total / (request * metric.target))) if request else None
