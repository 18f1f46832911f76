"""What each write says before it is made, and once it is."""

from collections.abc import Sequence
from dataclasses import KW_ONLY, dataclass

from cockpit.analysis.drain import DrainPlan
from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.autoscaler import Autoscaler
from cockpit.model.cluster import Unread
from cockpit.model.pod import Container
from cockpit.model.text import listing
from cockpit.model.workload import Ref, Workload
from cockpit.present.words.access import unread_text


@dataclass(frozen=True)
class Preview:
    label: str
    subject: str
    effects: tuple[str, ...] = ()
    done: str = "done"
    _: KW_ONLY
    warnings: tuple[str, ...] = ()
    diff: tuple[str, ...] = ()
    command: str = ""  # the kubectl or docker command that does the same
    drain: DrainPlan | None = None


def unchanged(label: str, subject: str, state: str) -> Preview:
    return Preview(label, subject, (text := f"{state}; nothing to change.",), text)


def _template_warnings(workload: Workload) -> tuple[str, ...]:
    warnings, managers = [], list(workload.managers)
    if workload.paused:
        warnings.append("It is paused: nothing rolls until it is resumed.")
    if not kind_of(workload).rolls:
        warnings.append(f"A {workload.kind} does not replace running Pods; only new ones get this.")
    if workload.strategy == "OnDelete":
        warnings.append("Its strategy is OnDelete: Pods change only when you delete them.")
    if workload.strategy == "Recreate":
        warnings.append("Its strategy is Recreate: every Pod stops before a new one starts.")
    if workload.owner:
        managers.append(f"{workload.owner.kind} {workload.owner.name}")
    if managers:
        warnings.append(f"Managed by {listing(managers, 5)}, which may revert this.")
    return tuple(warnings)


def set_image(workload: Workload, typed: str, moves: Sequence[tuple[Container, str]]) -> Preview:
    if not moves:
        return unchanged(f"set image {typed}", workload.ref.full_name, f"It already runs {typed}")
    label = f"set image {' '.join(f'{container.name}={image}' for container, image in moves)}"
    effects = (*(f"{c.name}: {c.image} → {image}" for c, image in moves), f'Change-cause: "{label}"')
    return Preview(
        label, workload.ref.full_name, effects, "image updated", warnings=_template_warnings(workload)
    )


def restart(workload: Workload) -> Preview:
    effect = f"Replaces its {workload.replicas} Pods with new ones of the same image, as a new revision."
    return Preview(
        "restart", workload.ref.full_name, (effect,), "restarted", warnings=_template_warnings(workload)
    )


def undo(workload: Workload, revision: Workload, comes_back_as: int, failure: str) -> Preview:
    number, subject = revision.revision, workload.ref.full_name
    label, warnings = f"undo to revision {number}", _template_warnings(workload)
    if revision.template.digest == workload.template.digest:
        return unchanged(label, subject, f"Revision {number} is the current template")
    effects = (
        f"{workload.template.spec.images} → {revision.template.spec.images}, with the whole template.",
        f"Revision {number} comes back as revision {comes_back_as}.",
    )
    if failure:
        warnings = (f"Revision {number} was seen failing: {failure}.", *warnings)
    return Preview(label, subject, effects, f"rolled back to revision {number}", warnings=warnings)


def scale(workload: Workload, replicas: int, autoscaler: Autoscaler | None, unread: Unread | None) -> Preview:
    warnings = ["No Pod will be left to serve."] if replicas == 0 else []
    if unread:
        warnings.append(f"An HPA may undo this: {unread_text(unread)}.")
    if workload.owner:
        warnings.append(f"Managed by {workload.owner.kind} {workload.owner.name}, which may revert this.")
    if autoscaler:
        owner = f"HPA {autoscaler.name} ({autoscaler.minimum}..{autoscaler.maximum})"
        undone = f"{owner} owns the count and may undo this. To make it last, move its bounds."
        warnings.append(undone if replicas else f"Zero switches {owner} off until you scale up again.")
    effects = (f"replicas: {workload.replicas} → {replicas}",)
    return Preview(
        f"scale to {replicas}",
        workload.ref.full_name,
        effects,
        f"scaled to {replicas}",
        warnings=tuple(warnings),
    )


def bounds(autoscaler: Autoscaler, low: int, high: int) -> Preview:
    keda = f"KEDA will put back the bounds of ScaledObject {autoscaler.keda}."
    return Preview(
        f"set HPA bounds {low}..{high}",
        f"HPA {autoscaler.target.namespace}/{autoscaler.name}",
        (f"bounds: {autoscaler.minimum}..{autoscaler.maximum} → {low}..{high}, from the HPA's next sync",),
        f"bounds are {low}..{high}",
        warnings=(keda,) if autoscaler.keda else (),
    )


def object_write(verb: Verb, refs: Sequence[Ref]) -> Preview:
    names = ", ".join(map(str, refs))
    return Preview(f"{verb} {names}", names)
