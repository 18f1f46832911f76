"""Cuts the observer's totals and the prober's results into incidents, each with a start and an end."""

from collections.abc import Callable
from dataclasses import replace

from cockpit.model.availability import Availability
from cockpit.model.watch import Incident, IncidentKind, SeenChange
from cockpit.model.workload import Ref

_SAME_BURST = 3  # Requests that are lost within this many seconds of each other are one incident.
_SEARCH_SECONDS = 60  # The cause of an incident may come to light for this long.

_Key = tuple[IncidentKind, Ref]


def address_ref(address: str) -> Ref:
    return Ref("", "", address, "")


class Incidents:
    def __init__(self) -> None:
        self._short: set[_Key] = set()  # The observer may yet find that this was meant.
        self._open: dict[_Key, Incident] = {}
        self._unexplained: dict[tuple[_Key, float], Incident] = {}
        self._news: dict[tuple[_Key, float], Incident] = {}

    @property
    def harmed(self) -> list[Ref]:
        """These workloads and Services are harmed now, or may be."""
        return [ref for _, ref in self._short]

    def see(self, before: Availability | None, seen: Availability, now: float) -> None:
        if before is None:
            return
        kind = IncidentKind.NO_ENDPOINT if seen.is_service else IncidentKind.DOWN
        was_switched_off = before.is_down and not seen.is_down
        down = seen.down_seconds - before.down_seconds
        is_harm = bool(down) or (seen.is_down and not before.is_down)
        self._follow(
            (kind, seen.workload), not (seen.ready or was_switched_off), now - down if is_harm else None, now
        )
        minority = seen.minority_seconds - before.minority_seconds
        is_harm = bool(minority) or seen.majority_lost != before.majority_lost
        key = IncidentKind.NO_MAJORITY, seen.workload
        self._follow(key, seen.ready < seen.majority, now - minority if is_harm else None, now)

    def _follow(self, key: _Key, is_short: bool, harmed_since: float | None, now: float) -> None:
        if harmed_since is not None and key not in self._open:
            self._keep(Incident(*key, harmed_since))
        if is_short:
            self._short.add(key)
        else:
            self._short.discard(key)
            if key in self._open:
                self._keep(replace(self._open[key], ended=now))
                del self._open[key]

    def count_lost(self, address: str, sent: float) -> None:
        key = IncidentKind.REQUESTS_LOST, address_ref(address)
        burst = self._open.get(key)
        if burst is None or burst.ended is None or sent > burst.ended + _SAME_BURST:
            burst = Incident(*key, sent, sent)
        self._keep(replace(burst, ended=max(sent, burst.ended or sent), lost=burst.lost + 1))

    def take_news(self, cause_of: Callable[[Incident], SeenChange | None], now: float) -> list[Incident]:
        """Returns the incidents that have changed since the last call."""
        for (key, began), incident in list(self._unexplained.items()):
            cause = cause_of(incident)
            if cause or now > began + _SEARCH_SECONDS:
                del self._unexplained[key, began]
            if cause:
                self._news[key, began] = incident = replace(incident, followed=cause)
                if key in self._open and self._open[key].began == began:
                    self._open[key] = incident
        news, self._news = list(self._news.values()), {}
        return news

    def _keep(self, incident: Incident) -> None:
        key = incident.kind, incident.subject
        self._open[key] = self._news[key, incident.began] = incident
        if incident.followed is None:
            self._unexplained[key, incident.began] = incident
