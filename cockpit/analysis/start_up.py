"""How long Pods took to become Ready."""

from collections.abc import Iterable

from cockpit.model.pod import Pod

_LONGEST_START = 600  # A Pod that turned Ready later than this was unready in between.
_LEAST_PATIENCE, _UNMEASURED_PATIENCE = 30, 120


def start_up_times(pods: Iterable[Pod], longest: float = 1800) -> list[float]:
    """Returns the seconds that each Pod took to get Ready. A time over `longest` spans a later failure."""
    took = (pod.readiness_since - pod.created for pod in pods if pod.ready and not pod.restarts)
    return [seconds for seconds in took if 0 <= seconds <= longest]


def start_up_patience(pods: Iterable[Pod], least: float = _LEAST_PATIENCE) -> float:
    """Returns how many seconds a new Pod may take to become Ready, going by how long these Pods took."""
    plausible = start_up_times(pods, _LONGEST_START)
    return max(least, 3 * max(plausible)) if plausible else _UNMEASURED_PATIENCE
