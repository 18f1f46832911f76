"""Says whether a probed Service is failing now. The window's totals cannot, as they never recover."""

from collections import deque
from itertools import islice

from cockpit.analysis.sequential import is_above
from cockpit.model.window import RecentLoss

_SPANS = (20, 100, 1000)  # The loss is judged over each of these numbers of the latest requests.
_CLEAR_SECONDS, _FEWEST_TO_CLEAR = 10, 20


class LossBrake:
    """It closes by the guard's test, and opens once ten seconds of requests have kept to the limit."""

    def __init__(self, limit: float, rate: float) -> None:
        self._limit, self._to_clear = (
            limit,
            min(max(_SPANS), max(_FEWEST_TO_CLEAR, int(rate * _CLEAR_SECONDS))),
        )
        self._lost: deque[bool] = deque(maxlen=max(_SPANS))  # The newest comes first.
        self._since_closing = 0
        self.failing: RecentLoss | None = None

    def count(self, is_lost: bool) -> None:
        self._lost.appendleft(is_lost)
        if self.failing is None:
            if is_lost:
                recent = map(self._latest, _SPANS)
                self.failing = next((r for r in recent if is_above(r.lost, r.requests, self._limit)), None)
            self._since_closing = 0
            return
        self._since_closing += 1
        recent_loss = self._latest(self._to_clear)
        if self._since_closing >= self._to_clear and recent_loss.lost <= self._limit * recent_loss.requests:
            self._lost.clear()
            self.failing = None

    def _latest(self, requests: int) -> RecentLoss:
        return RecentLoss(sum(islice(self._lost, requests)), min(requests, len(self._lost)))
