"""Keeps the last answer of each analysis that reads every Pod, since one paint asks for it several times."""

import operator
from collections.abc import Callable
from typing import TypeVar, TypeVarTuple

from cockpit.analysis import rollout as rollout_analysis
from cockpit.analysis import spread as spread_analysis
from cockpit.analysis.hpa import forecast as forecast_analysis

T = TypeVar("T")
Arguments = TypeVarTuple("Arguments")


def _keeping_the_last(work: Callable[[*Arguments], T]) -> Callable[[*Arguments], T]:
    """Reuses the last answer if the arguments are the very same objects.

    Records are frozen, and comparing them by value would cost as much as the work.
    """
    last: tuple[tuple[object, ...], T] | None = None

    def answer(*arguments: *Arguments) -> T:
        nonlocal last
        if last is None or not all(map(operator.is_, arguments, last[0])):
            last = arguments, work(*arguments)
        return last[1]

    return answer


rollout = _keeping_the_last(rollout_analysis.rollout)
spread = _keeping_the_last(spread_analysis.spread)
forecast = _keeping_the_last(forecast_analysis.forecast)
