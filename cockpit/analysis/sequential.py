"""Whether the loss is above or below a limit, by tests that stay valid however often they are asked.

Each averages likelihood ratios against the limit. While the claim is false that average is a
supermartingale, so by Ville's inequality the chance that it ever reaches 1 / risk is at most that risk.
"""

import math
from bisect import bisect_left
from collections.abc import Sequence

FALSE_ALARM, FALSE_PASS = 0.0005, 0.05
_LIMIT_FOR_NONE = 0.01  # no count of requests proves a loss of zero


def _is_credible(lost: int, requests: int, limit: float, rivals: Sequence[float], risk: float) -> bool:
    total = 0.0
    for rival in rivals:
        if rival or not lost:
            of_lost = lost * math.log(rival / limit) if lost else 0
            total += math.exp(min(50, of_lost + (requests - lost) * math.log((1 - rival) / (1 - limit))))
    return total / len(rivals) >= 1 / risk


def is_above(lost: int, requests: int, limit: float) -> bool:
    if not limit:
        return lost > 0
    odds = [limit / (1 - limit) * times for times in (1.5, 3, 10, 30, 100)]
    return _is_credible(lost, requests, limit, [each / (1 + each) for each in odds], FALSE_ALARM)


def is_below(lost: int, requests: int, limit: float) -> bool:
    if not limit:
        return not lost and is_below(0, requests, _LIMIT_FOR_NONE)
    return _is_credible(lost, requests, limit, [0, limit / 4, limit / 2], FALSE_PASS)


def requests_needed(limit: float) -> int:
    """Returns how many requests, with none lost, show that the loss is below this share."""
    return bisect_left(range(2**40), True, key=lambda requests: is_below(0, requests, limit))
