"""How long Pods took to become Ready."""

from collections.abc import Iterable

from cockpit.model.pod import Pod


def start_up_times(pods: Iterable[Pod], longest: float = 1800) -> list[float]:
    """Returns the seconds that each Pod took to get Ready. A time over `longest` spans a later failure."""
    took = (pod.readiness_since - pod.created for pod in pods if pod.ready and not pod.restarts)
    return [seconds for seconds in took if 0 <= seconds <= longest]
