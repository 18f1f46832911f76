"""Says whether a probed Service is failing now. The window's totals cannot, as they never recover."""

from collections import deque
from itertools import islice

from cockpit.analysis.sequential import is_above
from cockpit.model.window import RecentLoss

_SPANS = (20, 100, 1000)  # The loss is judged over each of these numbers of the latest requests.
_CLEAR_SECONDS, _FEWEST_TO_CLEAR = 10, 20
_LOSSES_MISSED = 10  # It has cleared once so many losses would have come, had the failure gone on.
_FEWEST_FOR_BASELINE = 10


class LossBrake:
    """It closes by the guard's test, and opens once ten seconds of requests have kept to the limit.

    A mild loss takes more requests to clear, or a lucky stretch would pass for its end.
    """

    def __init__(self, limit: float, rate: float) -> None:
        self._limit, self._fewest_to_clear = limit, max(_FEWEST_TO_CLEAR, int(rate * _CLEAR_SECONDS))
        self._lost: deque[bool] = deque(maxlen=max(_SPANS))  # The newest comes first.
        self._since_closing = 0
        self.failing: RecentLoss | None = None

    @property
    def has_baseline(self) -> bool:
        """A few good replies are enough. After a lost request it takes more to tell a failure from a blip."""
        return bool(self.failing) or (len(self._lost) >= _FEWEST_FOR_BASELINE and not any(self._lost))

    def count(self, is_lost: bool) -> None:
        self._lost.appendleft(is_lost)
        if self.failing is None:
            if is_lost:
                recent = map(self._latest, _SPANS)
                self.failing = next((r for r in recent if is_above(r.lost, r.requests, self._limit)), None)
            self._since_closing = 0
            return
        self._since_closing += 1
        telling = _LOSSES_MISSED * self.failing.requests // self.failing.lost
        to_clear = min(max(_SPANS), max(self._fewest_to_clear, telling))
        if self._since_closing >= to_clear and self._latest(to_clear).lost <= self._limit * to_clear:
            self._lost.clear()
            self.failing = None

    def _latest(self, requests: int) -> RecentLoss:
        return RecentLoss(sum(islice(self._lost, requests)), min(requests, len(self._lost)))
