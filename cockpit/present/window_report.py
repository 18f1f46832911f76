"""A window that has ended or stopped, as lines for a terminal."""

from collections.abc import Sequence
from dataclasses import replace

from rich.text import Text

from cockpit.analysis.window.rebalance import Spreading
from cockpit.model.text import count, listing
from cockpit.model.window import Ending, Window
from cockpit.present.layout import ACCENT, header, table, wrapped
from cockpit.present.plans import field_lines
from cockpit.present.report.terminal import account_lines
from cockpit.present.report.window import window_period, window_sections, window_title
from cockpit.present.words import window_run as words


def report_lines(window: Window, now: float, width: int) -> list[Text]:
    return account_lines(
        window_title(window), window_period(window, now), window_sections(window, now), width
    )


def unfinished_lines(window: Window, context: str, now: float, width: int) -> list[Text]:
    stopped = replace(window, ending=Ending.STOPPED, problem=window.problem or words.INTERRUPTED)
    return [
        *wrapped(words.headline(stopped, now), width, "bold"),
        *field_lines("Context", context, width, f"bold {ACCENT}"),
        *(field_lines("Run by", listing(window.owners, None), width) if window.owners else ()),
        *field_lines("State", " ".join(words.state_texts(window)) or "Nothing is left changed.", width),
    ]


def spreading_lines(plans: Sequence[Spreading], context: str, width: int) -> list[Text]:
    if not plans:
        return wrapped("No workload that is all on one node has a Pod that could safely move.", width, "bold")
    moves = count(sum(len(plan.to_move) for plan in plans), "Pod")
    how = (
        "Each workload loses one Pod at a time, and no primary moves. "
        "A node is cordoned at most until the replacements of its Pods are scheduled elsewhere."
    )
    rows = [[p.workload.full_name, f"{p.pods:,} on {p.node}", f"{len(p.to_move):,}"] for p in plans]
    return [
        *wrapped(f"Moving {moves} spreads {count(len(plans), 'workload')} again.", width, "bold"),
        *wrapped(how, width),
        *field_lines("Context", context, width, f"bold {ACCENT}"),
        Text(),
        *table([header("workload", "Pods", "to move"), *rows]),
    ]
