"""Says how long a running window has left, and what will end it early."""

from cockpit.analysis.window.timing import has_timed_the_work, seconds_left
from cockpit.model.text import clock, listing, span
from cockpit.model.window import Window

STOP_TEXTS = (
    "A stop leaves the present node as it is, which may be cordoned, half empty or half patched. "
    "A command that is running goes on.",
    "A pause finishes the present node first, so no node is left half done.",
    "After either, m resumes the window or aborts it.",
)


def time_left_text(window: Window, now: float) -> str:
    if not window.unfinished:
        return "Only the spreading of Pods may be left."
    left = seconds_left(window, now)
    rounded = span(left if left < 120 else round(left / 60) * 60)
    if left < 1:
        text = "The time left is unknown"
    elif not has_timed_the_work(window):
        text = f"About {rounded} left, plus the work, which is not timed yet"
    elif window.wait and window.wait.awaited.is_hold:
        text = f"About {rounded} left once the hold ends"
    else:
        text = f"About {rounded} left, until {clock(now + left)[:5]}"
    if window.until is None:
        return f"{text}."
    if now + left > window.until:
        return f"{text}. It will pause early, to end by {clock(window.until)[:5]}."
    return f"{text}. It must end by {clock(window.until)[:5]}."


def pause_asked_text(window: Window) -> str:
    nodes = listing(step.node for step in window.under_way)
    when = f"after {nodes}" if nodes else "before its next step"
    return f"{window.pause_asked_by} asked for a pause, so the window stops {when}."
