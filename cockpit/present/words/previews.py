"""Says what each write will do, and afterwards what it has done."""

from collections.abc import Sequence

from cockpit.analysis.rollout import is_rolled_out
from cockpit.kinds import kind_of
from cockpit.model.action import Verb
from cockpit.model.autoscaler import Autoscaler, Metric
from cockpit.model.cluster import Unread
from cockpit.model.image import repository
from cockpit.model.pod import Container, Owner, Pod
from cockpit.model.text import count, listing, plural
from cockpit.model.workload import Ref, Workload
from cockpit.present.preview import Preview
from cockpit.present.words.access import unread_text


def unchanged(label: str, subject: str, state: str) -> Preview:
    return Preview(label, subject, (text := f"{state}; nothing to change.",), text)


def _reverters(setters: Sequence[str], owner: Owner | None, what: str) -> list[str]:
    """Warns of the tools that also set this field, and of a controller, which may write any field."""
    warnings = [f"{listing(list(setters), 5)} also sets {what}, and may revert this."] if setters else []
    return [*warnings, f"{owner.kind} {owner.name} manages it, and may revert this."] if owner else warnings


def _template_warnings(workload: Workload, setters: Sequence[str], what: str) -> tuple[str, ...]:
    warnings = []
    if workload.paused:
        warnings.append("It is paused: nothing rolls until it is resumed.")
    if not kind_of(workload).rolls:
        warnings.append(f"A {workload.kind} does not replace running Pods; only new ones get this.")
    if workload.strategy == "OnDelete":
        warnings.append("Its strategy is OnDelete: Pods change only when you delete them.")
    if workload.strategy == "Recreate":
        warnings.append("Its strategy is Recreate: every Pod stops before a new one starts.")
    if workload.partition:
        reached = max(0, workload.replicas - workload.partition)
        share = f"{reached} of {count(workload.replicas, 'Pod')}"
        warnings.append(f"Its partition is {workload.partition}: {share} will get this.")
    if workload.promotion and workload.promotion.steps:
        warnings.append(f"It rolls out in {count(workload.promotion.steps, 'canary step')}.")
    return (*warnings, *_reverters(setters, workload.owner, what))


def blocking_warnings(pods: Sequence[Pod], command: str, offered: bool) -> tuple[str, ...]:
    if not pods:
        return ()
    verb = "is" if len(pods) == 1 else "are"
    text = (
        f"{listing([pod.name for pod in pods], 5)} {verb} not Ready. A StatefulSet waits for a broken Pod "
        f"for ever, so it must be deleted after this change: {command}"
    )
    return (text, "That is offered next. On the command line, --yes agrees to both.") if offered else (text,)


def delete_pods(workload: Workload, pods: Sequence[Pod]) -> Preview:
    names = listing([pod.name for pod in pods], 5)
    effect = (
        f"Deletes {names}, if still not Ready. The StatefulSet makes it again, with the same volume claims."
    )
    return Preview(f"delete pod {names}", workload.ref.full_name, (effect,))


def deleted_text(pods: Sequence[Pod]) -> str:
    return f"deleted {listing([pod.name for pod in pods], 5)}" if pods else "no Pod had to be deleted"


def declined_text(offer: Preview) -> str:
    return f"Left as it is. To do it later: {offer.command}"


def set_image(
    workload: Workload, typed: str, moves: Sequence[tuple[Container, str]], setters: Sequence[str]
) -> Preview:
    if not moves:
        state = f"It already runs {typed}"
        if not is_rolled_out(workload):
            state = f"Its Pod template has {typed} already, but not all of its Pods are available with it"
        return unchanged(f"set image {typed}", workload.ref.full_name, state)
    label = f"set image {' '.join(f'{container.name}={image}' for container, image in moves)}"
    effects = (
        *(f"Container {c.name} changes its image: {c.image} → {image}" for c, image in moves),
        f'The history records it as "{label}".',
    )
    warnings = (
        *(
            f"{image} is in another repository: {repository(image)}, not {repository(container.image)}."
            for container, image in moves
            if repository(image) != repository(container.image)
        ),
        *_template_warnings(workload, setters, "this image"),
    )
    return Preview(label, workload.ref.full_name, effects, "image updated", warnings=warnings)


def restart(workload: Workload, setters: Sequence[str]) -> Preview:
    new = plural(workload.replicas, "a new Pod", "new Pods")
    effect = f"The restart asks for {new} of the same image, as a new revision."
    warnings = _template_warnings(workload, setters, "the restartedAt annotation")
    return Preview("restart", workload.ref.full_name, (effect,), "restarted", warnings=warnings)


def pause(workload: Workload, paused: bool, setters: Sequence[str]) -> Preview:
    label, subject = "pause the rollout" if paused else "resume the rollout", workload.ref.full_name
    if workload.paused == paused:
        return unchanged(label, subject, f"{workload.ref} is {'already' if paused else 'not'} paused")
    warnings = tuple(_reverters(setters, workload.owner, "spec.paused"))
    if paused:
        effects = (
            "A rollout that is under way stops where it is, and no later change of the template rolls out.",
            "Scaling still works. An undo or a restart has to wait until you resume it.",
        )
        return Preview(label, subject, effects, "paused", warnings=warnings)
    effect = f"Its Pods are brought to the present template, with {workload.template.spec.images}."
    return Preview(label, subject, (effect,), "resumed", warnings=warnings)


def undo(
    workload: Workload,
    revision: Workload,
    comes_back_as: int,
    failure: str = "",
    rolled_back: bool = False,
    setters: Sequence[str] = (),
) -> Preview:
    number, subject = revision.revision, workload.ref.full_name
    label = f"undo to revision {number}"
    if revision.template.digest == workload.template.digest:
        return unchanged(label, subject, f"Revision {number} is the current template")
    effects = (
        "The whole Pod template goes back: "
        f"{workload.template.spec.images} → {revision.template.spec.images}",
        f"Revision {number} comes back as revision {comes_back_as}.",
    )
    warnings = _template_warnings(workload, setters, "fields that this changes")
    if failure:
        warnings = (f"Revision {number} was seen failing: {failure}.", *warnings)
    elif rolled_back:
        warnings = (f"Revision {number} was rolled back before; it may have been failing.", *warnings)
    return Preview(label, subject, effects, f"rolled back to revision {number}", warnings=warnings)


def put_back(before: Workload) -> Preview:
    goal = f"revision {before.revision}" if before.revision else before.template.spec.images
    return Preview(f"undo to {goal}", before.ref.full_name, done=f"rolled back to {goal}")


def _hpa(autoscaler: Autoscaler) -> str:
    return f"HPA {autoscaler.name} ({autoscaler.minimum} to {autoscaler.maximum} replicas)"


def _other_autoscalers(autoscalers: Sequence[Autoscaler]) -> list[str]:
    return [f"{_hpa(other)} scales it too. Keep only one HPA for a workload." for other in autoscalers[1:]]


def scale(
    workload: Workload,
    replicas: int,
    autoscalers: Sequence[Autoscaler],
    unread: Unread | None,
    setters: Sequence[str],
) -> Preview:
    warnings = ["No Pod will be left to serve."] if replicas == 0 else []
    if unread:
        warnings.append(f"An HPA may undo this: {unread_text(unread)}.")
    if autoscalers:
        owner, keda = _hpa(autoscalers[0]), autoscalers[0].keda
        if keda:
            owner = f"KEDA's ScaledObject {keda}"
        undone = f"{owner} owns the count and may undo this. To make it last, move its bounds."
        warnings.append(
            undone if replicas or keda else f"Zero switches {owner} off until you scale up again."
        )
    warnings += _other_autoscalers(autoscalers) + _reverters(setters, workload.owner, "replicas")
    effects = (f"This changes the number of replicas: {workload.replicas} → {replicas}",)
    return Preview(
        f"scale to {replicas}",
        workload.ref.full_name,
        effects,
        f"scaled to {replicas}",
        warnings=tuple(warnings),
    )


def bounds(
    autoscalers: Sequence[Autoscaler],
    before: tuple[int, int],
    after: tuple[int, int],
    setters: Sequence[str],
    owner: Owner | None,
    paused: bool,
    targets: tuple[Metric, Metric] | None = None,
) -> Preview:
    """Previews a change to an HPA. `targets` holds its metric as it is now, and as it will be."""
    autoscaler, (low, high) = autoscalers[0], after
    move = f"It may have {low} to {high} replicas, instead of {before[0]} to {before[1]}."
    label, done = f"set HPA bounds {low}..{high}", f"the bounds are now {low} to {high} replicas"
    if targets:
        old, new = (metric.show(metric.target) for metric in targets)
        aim = f"Its {targets[0].label} target becomes {new}, instead of {old}."
        if before == after:
            move, label, done = aim, f"set HPA target {new}", f"the target is now {new}"
        else:
            move, label, done = f"{move} {aim}", f"{label} and target {new}", f"{done}, and the target {new}"
    namespace = autoscaler.target.namespace
    subject, effects = f"HPA {namespace}/{autoscaler.name}", [move, "The HPA acts on that at its next sync."]
    warnings = _other_autoscalers(autoscalers) + _reverters(setters, owner, "these bounds")
    if autoscaler.keda:
        subject = f"ScaledObject {namespace}/{autoscaler.keda}"
        effects = [move, f"KEDA copies them to HPA {autoscaler.name}, and would revert a change made there."]
        if low == 0:
            effects.append("The HPA's minimum stays 1; KEDA itself scales between 0 and 1.")
        if paused:
            warnings.append("The ScaledObject is paused: the bounds count only once it is resumed.")
    return Preview(
        label,
        subject,
        tuple(effects),
        done,
        warnings=tuple(warnings),
    )


def object_write(verb: Verb, refs: Sequence[Ref]) -> Preview:
    names = ", ".join(map(str, refs))
    return Preview(f"{verb} {names}", names)
