"""Pods by workload, the worst first, with what they share said once. A drain's plan and progress use it."""

from collections import Counter, defaultdict
from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Generic, TypeVar

from rich.text import Text

from cockpit.model.text import count, listing, plural
from cockpit.model.workload import Ref
from cockpit.present.layout import ACCENT, FAINT, flowed, line, wrapped
from cockpit.present.names import shortened
from cockpit.present.words.sentences import capital

T = TypeVar("T")

_LABEL_WIDTH = 16
_NAME_LINES = 2
_WIDEST_BAR = 120


@dataclass(frozen=True, order=True)
class Fate:
    """What becomes of a Pod or of a workload. The lowest rank is the worst."""

    rank: int
    mark: str
    tone: str
    one: str  # said of one, as "is blocked"
    many: str
    label: str = ""  # of Pods, after their number

    def of(self, number: int) -> str:
        return plural(number, self.one, self.many)


@dataclass(frozen=True)
class PodLine(Generic[T]):
    name: str
    fate: Fate
    reason: Hashable  # equal for Pods of which the same can be said
    item: T
    fix: str = ""
    working: tuple[str, ...] = ()


@dataclass(frozen=True)
class Group(Generic[T]):
    """A workload's Pods, or one Pod that has no controller."""

    workload: Ref
    fate: Fate
    pods: tuple[PodLine[T], ...]
    harms: tuple[str, ...] = ()  # each follows the workload's name

    def by_reason(self) -> list[list[PodLine[T]]]:
        alike = defaultdict(list)
        for pod in sorted(self.pods, key=lambda pod: pod.fate):
            alike[pod.fate, pod.reason].append(pod)
        return list(alike.values())


Say = Callable[[list[T]], str]  # the reason of Pods that fare alike


def bar_lines(fates: Iterable[Fate], width: int, best_first: bool = False) -> list[Text]:
    """All the Pods as one bar, and its legend. Each fate has a fill of its own."""
    tally = sorted(Counter(fates).items(), reverse=best_first)
    if not tally:
        return []
    total, room = sum(number for _, number in tally), min(width, _WIDEST_BAR)
    cells = [max(1, room * number // total) for _, number in tally]
    cells[cells.index(max(cells))] += room - sum(cells)
    bar = line(*((fate.mark * size, fate.tone) for (fate, _), size in zip(tally, cells, strict=True)))
    legend = (line((fate.mark, fate.tone), f" {count(n, 'Pod')} {fate.of(n)}") for fate, n in tally)
    return [bar, *flowed(legend, width, "   ")]


def group_lines(groups: Iterable[Group[T]], say: Say[T], width: int, query: str = "") -> list[Text]:
    """With a query, only the workloads that mention it."""
    wanted = (_narrowed(group, say, query.lower()) for group in groups) if query else groups
    blocks: dict[Hashable, list[Group[T]]] = defaultdict(list)
    for group in sorted(filter(None, wanted), key=lambda g: (g.fate, g.workload.namespace, g.workload.name)):
        blocks[_likeness(group)].append(group)
    lines: list[Text] = []
    for block in blocks.values():
        lines += [Text(), *_heading(block, width), *_block(block, say, width)]
    return lines[1:]


def _narrowed(group: Group[T], say: Say[T], query: str) -> Group[T] | None:
    """With the Pods that match named first, so that they are among those shown."""
    namespace = group.workload.namespace
    if named := {pod.name for pod in group.pods if query in f"{namespace}/{pod.name}".lower()}:
        return replace(group, pods=tuple(sorted(group.pods, key=lambda pod: pod.name not in named)))
    texts = [f"{group.workload.full_name} {group.fate.one}", str(group.workload), *group.harms]
    for alike in group.by_reason():
        texts += [alike[0].fate.one, say([pod.item for pod in alike]), alike[0].fix, *alike[0].working]
    return group if any(query in text.lower() for text in texts) else None


def _likeness(group: Group[T]) -> Hashable:
    reasons = tuple((alike[0].fate, alike[0].reason) for alike in group.by_reason())
    # A shared block tells a workload's Pods apart by their fate alone.
    if len({fate for fate, _ in reasons}) < len(reasons):
        return group.workload
    return group.fate, group.harms, reasons


def _heading(block: Sequence[Group[T]], width: int) -> list[Text]:
    fate, kinds = block[0].fate, {group.workload.kind for group in block}
    if len(block) == 1:
        subject = block[0].workload.full_name
    else:
        subject = count(len(block), kinds.pop() if len(kinds) == 1 else "workload")
    title = line((subject, "bold"), (f" {fate.of(len(block))}", f"bold {fate.tone}"))
    rows = wrapped(title, width - 2)
    rows[-1].rstrip()
    if (rest := min(width, _WIDEST_BAR) - rows[-1].cell_len - 3) > 0:
        rows[-1].append(f" {'─' * rest}", FAINT)
    return [line(("  " if n else f"{fate.mark} ", f"bold {fate.tone}"), row) for n, row in enumerate(rows)]


def _block(block: Sequence[Group[T]], say: Say[T], width: int) -> list[Text]:
    first, shared = block[0], len(block) > 1
    harms = " ".join(f"{'Each' if shared else 'It'} {harm}." for harm in first.harms)
    lines = wrapped(harms, width, first.fate.tone, "  ") if harms else []
    for same in zip(*(group.by_reason() for group in block), strict=True):
        pods = [pod for alike in same for pod in alike]
        fate, reason = pods[0].fate, say([pod.item for pod in pods])
        rows = wrapped(reason, _room(width)) if reason else []
        if not shared and first.workload.kind != "Pod":
            rows += wrapped(name_list([pod.name for pod in pods], _room(width)), _room(width), FAINT)
        lines += _labelled(f"{len(pods):,} {fate.label}", rows, f"bold {fate.tone}") if rows else []
    if not shared:
        return lines + _fixes(first, width) + _workings(first, width)
    one_fix = len({tuple(_distinct(pod.fix for pod in group.pods)) for group in block}) == 1
    lines += _fixes(first, width) if one_fix else []
    for group in block:
        lines += _member(group, width) + ([] if one_fix else _fixes(group, width)) + _workings(group, width)
    return lines


def _member(group: Group[T], width: int) -> list[Text]:
    """One workload of a shared block."""
    parts, ref = group.by_reason(), group.workload
    text = line((ref.full_name, "bold"))
    room = max(width - text.cell_len - 4, 40) // max(1, len(parts))
    for index, alike in enumerate(parts if ref.kind != "Pod" else ()):
        names = name_list([pod.name for pod in alike], room)
        told = f"{names} {alike[0].fate.of(len(alike))}" if len(parts) > 1 else names
        text.append(f"{'; ' if index else '  '}{told}", FAINT)
    return wrapped(text, width, lead="  · ")


def _fixes(group: Group[T], width: int) -> list[Text]:
    fixes = _distinct(pod.fix for alike in group.by_reason() for pod in alike)
    rows = [row for fix in fixes for row in wrapped(capital(fix), _room(width), ACCENT)]
    return _labelled("Fix", rows, f"bold {ACCENT}")


def _workings(group: Group[T], width: int) -> list[Text]:
    sums = _distinct(text for pod in group.pods for text in pod.working)
    return _labelled("Numbers", [row for text in sums for row in wrapped(capital(text), _room(width), FAINT)])


def _distinct(texts: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(filter(None, texts)))


def _room(width: int) -> int:
    return width - _LABEL_WIDTH - 3


def _labelled(label: str, rows: Sequence[Text], style: str = FAINT) -> list[Text]:
    return [line((f"  {'' if n else label:>{_LABEL_WIDTH - 1}}  ", style), row) for n, row in enumerate(rows)]


def name_list(names: Sequence[str], width: int) -> str:
    """As many as fit on two lines, and how many more there are."""
    longest = max(map(len, names))
    most = max(1, width // (longest + 2)) * _NAME_LINES
    shown = names if len(names) <= most else names[: most - 1]
    labels = shortened(shown, width) if longest > width else {}
    return listing((labels.get(name, name) for name in names), len(shown))
