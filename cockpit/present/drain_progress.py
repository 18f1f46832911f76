"""A running drain: how far it has come, then each workload, the worst first."""

from collections import defaultdict
from collections.abc import Sequence

from rich.text import Text

from cockpit.model.history import Eviction, EvictionState
from cockpit.model.text import span
from cockpit.model.workload import Ref
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line, wrapped
from cockpit.present.pod_groups import Fate, Group, PodLine, bar_lines, group_lines, name_list
from cockpit.present.words.drain_progress import is_stuck, progress_text
from cockpit.present.words.sentences import capital

_FAILED = Fate(0, "✗", BAD, "cannot be evicted", "cannot be evicted", "failed")
_BLOCKED = Fate(1, "×", BAD, "is blocked", "are blocked", "blocked")
_WAITING = Fate(2, "░", WARN, "is waiting", "are waiting", "waiting")
_EVICTING = Fate(3, "·", "", "is being evicted", "are being evicted", "evicting")
_TERMINATING = Fate(4, "▒", ACCENT, "is Terminating", "are Terminating", "terminating")
_GONE = Fate(5, "█", GOOD, "has left", "have left", "gone")
_POD_FATES = dict(zip(EvictionState, (_FAILED, _WAITING, _EVICTING, _TERMINATING, _GONE), strict=True))
_LEAVING = Fate(3, "→", ACCENT, "is leaving", "are leaving")
_WORKLOAD_FATES = {  # by that of its worst Pod
    _FAILED: Fate(0, "✗", BAD, "cannot leave", "cannot leave"),
    _BLOCKED: Fate(1, "✗", BAD, "is blocked: waiting will not help", "are blocked: waiting will not help"),
    _WAITING: Fate(2, "○", WARN, "is waiting", "are waiting"),
    _EVICTING: _LEAVING,
    _TERMINATING: _LEAVING,
    _GONE: Fate(4, "✓", GOOD, "has left", "have left"),
}
_INDENT = " " * 13


def _fate(eviction: Eviction) -> Fate:
    return _BLOCKED if eviction.blocked else _POD_FATES[eviction.state]


def _name(eviction: Eviction) -> str:
    return eviction.pod.partition("/")[2]


def _workload(eviction: Eviction) -> Ref:
    return eviction.workload or Ref("Pod", eviction.pod.partition("/")[0], _name(eviction), "v1")


def progress_lines(evictions: Sequence[Eviction], seconds: float, width: int) -> list[Text]:
    if not evictions:
        return [Text("Cordoning the node and listing its Pods…", "bold")]
    tone = BAD if any(map(is_stuck, evictions)) else ""
    text = line((f"{progress_text(evictions)}.", f"bold {tone}"), f" The drain began {span(seconds)} ago.")
    return wrapped(text, width) + bar_lines(map(_fate, evictions), width, best_first=True)


def eviction_lines(evictions: Sequence[Eviction], width: int, query: str = "") -> list[Text]:
    members: dict[Ref, list[PodLine[Eviction]]] = defaultdict(list)
    for each in evictions:
        members[_workload(each)].append(PodLine(_name(each), _fate(each), each.detail, each, each.fix))
    groups = (
        Group(ref, _WORKLOAD_FATES[min(pod.fate for pod in pods)], tuple(pods))
        for ref, pods in members.items()
    )
    return group_lines(groups, lambda alike: alike[0].detail, width, query)


class EvictionNews:
    """For a command's output: what has changed since it was last asked, with no reason said twice."""

    def __init__(self) -> None:
        self._fates: dict[str, Fate] = {}
        self._said: set[tuple[Ref, Fate, str]] = set()

    def lines(self, evictions: Sequence[Eviction], width: int) -> list[Text]:
        news: dict[tuple[Fate, str, str], dict[Ref, list[str]]] = defaultdict(lambda: defaultdict(list))
        for eviction in evictions:
            fate, ref = _fate(eviction), _workload(eviction)
            unsaid = (ref, fate, eviction.detail) not in self._said
            if fate is not _EVICTING and (unsaid or self._fates.get(eviction.pod) is not fate):
                detail, fix = (eviction.detail, eviction.fix) if unsaid else ("", "")
                news[fate, detail, fix][ref].append(_name(eviction))
            self._fates[eviction.pod] = fate
        lines, room = [], width - len(_INDENT)
        for (fate, detail, fix), workloads in sorted(news.items(), key=lambda item: item[0]):
            for ref, names in workloads.items():
                self._said.add((ref, fate, detail))
                pods = "" if ref.kind == "Pod" else f": {name_list(names, room - len(ref.full_name))}"
                rows = wrapped(f"{ref.full_name}{pods}", room)
                lines.append(line((fate.label.ljust(len(_INDENT)), fate.tone), rows[0]))
                lines += (line(_INDENT, row) for row in rows[1:])
            lines += wrapped(detail, width, "" if fate.tone == BAD else FAINT, _INDENT) if detail else []
            lines += wrapped(f"Fix: {capital(fix)}", width, ACCENT, _INDENT) if fix else []
        return lines
