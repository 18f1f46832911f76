"""Draws a budget's Pods as tokens, and its subtraction in large figures."""

from collections.abc import Sequence

from rich.text import Text

from cockpit.kinds import kind_of
from cockpit.model.objects import Budget
from cockpit.model.snapshot import Snapshot
from cockpit.present.layout import ACCENT, BAD, FAINT, GOOD, WARN, line
from cockpit.present.panes.budget import held_eviction, pod_shares
from cockpit.present.panes.view import Frame
from cockpit.present.projector.room import captioned, centred, spaced, that_fit
from cockpit.present.projector.tiles import Tile, legend, tile_lines, tile_size
from cockpit.present.words.budgets import derivation, the_sum

_TOKENS = 4  # the lines that the tokens keep, with their key, when a large sum is drawn


def budget_picture(snapshot: Snapshot, frame: Frame) -> list[Text]:
    budgets = snapshot.objects.budgets
    if not budgets:
        return _unprotected(snapshot, frame)
    several = len(budgets) > 1
    if any(budget.stale or budget.failure for budget in budgets) or frame.height < (2 + several) * len(
        budgets
    ):
        return []
    held = that_fit(held_eviction(snapshot), frame.width, frame.height - 7 * len(budgets), f"bold {BAD}")
    each = (frame.height - len(held)) // len(budgets)
    lines = []
    for budget in budgets:
        drawn = _budget(budget, frame.width, each, named=several)
        lines += [*drawn, *[Text()] * (each - len(drawn))]
    return lines + centred(held, frame.width)


def _budget(budget: Budget, width: int, height: int, named: bool) -> list[Text]:
    title = []
    if named or height >= 8:
        rule = derivation(budget) if height >= 8 else the_sum(budget)
        title = [line((f" {budget.name} ", "bold reverse"), (f" {rule}", "bold"))]
    room = height - len(title)
    shares = [(Tile(fill, style, name), number) for fill, number, style, name in pod_shares(budget, "█▒×░")]
    if room >= _TOKENS + 8:
        total = captioned(_terms(budget), width, 6)
    elif room >= 6 and width >= 80:  # it is wide and low, so the sum stands beside the tokens
        total = captioned(_terms(budget), width // 2, room)
        left = width - total[0].cell_len - 4
        beside = [*_tokens(shares, left, len(total)), *[Text()] * len(total)]
        rows = (line(a, " " * (left + 4 - a.cell_len), b) for a, b in zip(beside, total, strict=False))
        return spaced([title, list(rows)], height)
    else:
        total = that_fit([the_sum(budget)], width, room - 5)
    tokens = _tokens(shares, width, room - len(total) - 2 * (room >= 12))
    blocks = [title, tokens, total]
    return spaced([centred(block, width) for block in blocks], height)


def _terms(budget: Budget) -> list[tuple[str, str, str]]:
    sign = "=" if budget.healthy - budget.needed == budget.allowed else "→"
    return [
        (str(budget.healthy), "healthy", ""),
        ("-", "", FAINT),
        (str(budget.needed), "needed", ACCENT),
        (sign, "", FAINT),
        (str(budget.allowed), "allowed", GOOD if budget.allowed else WARN),
    ]


def _unprotected(snapshot: Snapshot, frame: Frame) -> list[Text]:
    pods = sum(pod.active for pod in snapshot.objects.pods)
    if not pods or frame.height < 3 or kind_of(snapshot.target).one_pod_per_node:
        return []
    tokens = _tokens([(Tile("▒", WARN, "with no budget"), pods)], frame.width, frame.height)
    return spaced([centred(tokens, frame.width)], frame.height)


def _tokens(shares: Sequence[tuple[Tile, int]], width: int, height: int) -> list[Text]:
    key = legend([(tile, f"{number:,} {tile.label}") for tile, number in shares], width)
    tokens = [tile for tile, number in shares for _ in range(number)]
    room = height - len(key)
    if not tokens or room < 1:
        return key
    size = tile_size(len(tokens), width, room)
    if size and size[0] > 1:
        return [*tile_lines(tokens, size, width), *key]
    # They are too many to tell apart, so each kind gets its share of a bar.
    bar = ((tile.fill * max(1, (width - len(shares)) * n // len(tokens)), tile.style) for tile, n in shares)
    return [*[line(*bar)] * min(7, room), *key]
