"""Words the temporary changes, which are meant to be put back."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import TypeVar

from cockpit.model.expiry import EXPIRY_NOTE, Expiry, Values
from cockpit.model.restorable import Restorable
from cockpit.model.snapshot import Snapshot
from cockpit.model.text import count, listing, span, utc
from cockpit.model.workload import Ref
from cockpit.present.preview import Preview
from cockpit.present.words.amounts import age_text

P = TypeVar("P", bound=Preview)

NOT_BY_ITSELF = "Nothing reverts by itself."


def _value(path: str, value: int | str | None) -> str:
    if value is None:
        return "unset"
    return f"{value}%" if path.endswith("Utilization") else str(value)


def values_text(values: Values) -> str:
    names = {path: "target" if "/" in path else path for path in values}
    return listing((f"{names[path]} {_value(path, value)}" for path, value in values.items()), None)


def deadline_text(change: Expiry, now: float) -> str:
    if change.is_due(now):
        return f"was due {age_text(now - change.until)} ago"
    left = change.until - now
    return f"is due in {span(left if left < 120 else left // 60 * 60)}"


def expiry_text(change: Expiry, now: float) -> str:
    if change.problem:
        return f"The annotation {EXPIRY_NOTE} cannot be read: {change.problem}."
    back = f"The return to {values_text(change.before)} {deadline_text(change, now)}"
    return f"{change.by} set {values_text(change.after)} for a time. {back}."


def pending(snapshot: Snapshot) -> list[Expiry]:
    holders = (snapshot.objects.workload, snapshot.hpa.inputs and snapshot.hpa.inputs.autoscaler)
    return [holder.expiry for holder in holders if holder and holder.expiry]


def countdown_text(change: Expiry, now: float) -> str:
    if change.problem:
        return expiry_text(change, now)
    return (
        f"Temporary: the return to {values_text(change.before)} {deadline_text(change, now)}. "
        "Restore is in the palette (:)."
    )


def restore_hint(command: str) -> str:
    return f"{NOT_BY_ITSELF} Run this at that time, or run it from cron with --due --yes: {command}"


def with_deadline(preview: P, change: Expiry | None, earlier: Expiry | None, command: str, now: float) -> P:
    """Adds the change's deadline to the preview. `command` is the one that puts the change back."""
    if change is None and earlier:
        stays = f"{expiry_text(earlier, now)} That deadline stays. To drop it: {command} --forget"
        return replace(preview, warnings=(*preview.warnings, stays))
    if change is None:
        return preview
    back = f"{values_text(change.before)} at {utc(change.until)}"
    effect = (
        f"It is to go back to {back}, in {span(change.until - now)}. An annotation on the object says so."
    )
    how = restore_hint(command)
    done = f"{preview.done}; it is to go back to {back}. {how}"
    return replace(preview, effects=(*preview.effects, effect), warnings=(*preview.warnings, how), done=done)


def obstacle_text(item: Restorable) -> str:
    """Says why the change cannot be put back. The text is empty if it can be."""
    if item.expiry.problem:
        return f"its annotation {EXPIRY_NOTE} cannot be read: {item.expiry.problem}"
    if not (item.metrics_changed or item.changed_since):
        return ""
    did = "changed its list of metrics" if item.metrics_changed else f"set {values_text(item.changed_since)}"
    return (
        f"someone has since {did}. It was to go back to {values_text(item.expiry.before)}. "
        "To drop that deadline, run this again as cockpit restore --forget"
    )


def restore_preview(items: Sequence[Restorable], forget: bool, now: float) -> Preview:
    effects, warnings = [], []
    for item in items:
        name, change = item.ref.full_name, item.expiry
        if forget:
            effects.append(f"{name} stays as it is, and its note is removed. {expiry_text(change, now)}")
        elif obstacle := obstacle_text(item):
            warnings.append(f"{name} is left alone: {obstacle}.")
        else:
            effects.append(
                f"{name} goes from {values_text(change.after)} back to {values_text(change.before)}. "
                f"{change.by} changed it, and the return {deadline_text(change, now)}."
            )
    subject = listing(item.ref.full_name for item in items) or "none"
    label = f"{'forget' if forget else 'restore'} {count(len(items), 'temporary change')}"
    return Preview(label, subject, tuple(effects), "There is nothing to restore.", warnings=tuple(warnings))


def restored_text(items: Sequence[Restorable], forget: bool, failures: Mapping[Ref, str]) -> str:
    def outcome(item: Restorable) -> str:
        if item.ref in failures:
            return f"was not restored: {failures[item.ref]}"
        return "stays as it is" if forget else f"is back at {values_text(item.expiry.before)}"

    return " ".join(f"{item.ref.full_name} {outcome(item)}." for item in items)
