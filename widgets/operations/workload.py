"""These dialogs change the workload on the screen."""

from rich.text import Text

from cockpit.analysis.rollout import rollout
from cockpit.engine import OPERATIONS, Plan
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput
from cockpit.model.expiry import require_deadline
from cockpit.model.quantity import seconds, typed_count, typed_number
from cockpit.model.workload import Workload
from cockpit.present.layout import BAD, FAINT
from cockpit.present.words.rollout import stuck_text
from widgets.dialogs.ask import Form
from widgets.operations.conversation import Conversation, Row
from widgets.operations.writing import carry_out, confirm_and_perform, fill_in

_READ_SECONDS = 5  # a key pressed right at the start waits this long for the data
_LAB_IMAGES = "The lab has demo:1.6.0, demo:1.6.1, demo:unready, demo:crash and demo:errors."


async def on_screen(talk: Conversation, *more_sources: str) -> Workload:
    await talk.engine.until(lambda seen: seen.sources.answered("workload", *more_sources), _READ_SECONDS)
    if (workload := talk.engine.snapshot.objects.workload) is None:
        raise BadInput("there is no workload on screen to act on")
    return workload


async def set_image(talk: Conversation) -> None:
    workload = await on_screen(talk)
    ref, containers = workload.ref, workload.template.spec.containers
    today = (
        containers[0].image if len(containers) == 1 else " ".join(f"{c.name}={c.image}" for c in containers)
    )
    note = _LAB_IMAGES if talk.engine.lab else "Type an image, or CONTAINER=IMAGE for each one to change."
    await fill_in(talk, OPERATIONS[Verb.SET_IMAGE], ref, f"Set the image of {ref}", note, {"image": today})


async def pause_or_resume(talk: Conversation) -> None:
    workload = await on_screen(talk)
    await carry_out(talk, Verb.RESUME if workload.paused else Verb.PAUSE, workload.ref)


async def undo(talk: Conversation) -> None:
    ref, snapshot = (await on_screen(talk, "revisions")).ref, talk.engine.snapshot
    rows: list[Row[int]] = []
    for record in (r.record for r in rollout(snapshot, talk.engine.now()).revisions if not r.current):
        failure = snapshot.history.failed_templates.get(record.template.digest)
        remarks = [
            Text(f"got stuck: {stuck_text(failure)}" if failure else "", BAD),
            Text(record.change_cause, FAINT),
        ]
        rows.append(([f"Revision {record.revision}", record.template.spec.images, *remarks], record.revision))
    number = await talk.pick(f"Undo {ref} to which revision?", rows, "") if rows else 0
    plan = await talk.engine.plan(Verb.UNDO, ref, to_revision=number)
    await carry_out(talk, Verb.UNDO, ref, plan, to_revision=number)
    if plan.follow_up:
        await confirm_and_perform(talk, plan.follow_up)


def _deadline(talk: Conversation, lasting: str) -> float | None:
    now = talk.engine.now()
    return require_deadline(now + seconds(lasting), now) if lasting else None


async def scale_several(talk: Conversation) -> None:
    from cockpit.engine import choose_to_scale, plan_several  # They stay off the path of the other keys.

    engine = talk.engine
    namespace = engine.snapshot.target.namespace or engine.namespace

    async def accept(typed: dict[str, str]) -> Plan:
        low, dots, high = typed["replicas"].partition("..")
        if dots and (low or high):
            bounds = {"min": low, "max": high}
            verb, values = Verb.BOUNDS, {name: typed_count(text) for name, text in bounds.items() if text}
        else:
            verb, values = Verb.SCALE, {"replicas": typed_count(typed["replicas"])}
        until, names = _deadline(talk, typed["for"]), typed["workloads"].replace(",", " ").split()
        chosen = await choose_to_scale(engine, names, typed["or selector"] or None, namespace)
        return await engine.with_quick_forecast(
            (await plan_several(engine, chosen, verb, values, until)).plan
        )

    note = (
        "Name the workloads, or give a selector of their labels. Type a number of replicas, or the HPAs' "
        'bounds like 8..20, or 8.. for the minimum alone. A time in "for", like 2h, notes when to '
        "restore them."
    )
    fields = dict.fromkeys(("workloads", "or selector", "replicas", "for"), "")
    plan = await talk.ask(Form(f"Scale several workloads in {namespace}", note, fields, accept))
    await talk.confirm(plan)
    talk.app.notify(await talk.perform(plan), timeout=15, markup=False)


async def scale(talk: Conversation) -> None:
    workload, inputs = await on_screen(talk, "autoscalers"), talk.engine.snapshot.hpa.inputs

    fields = {"replicas": str(workload.replicas), **({"HPA target": ""} if inputs else {}), "for": ""}

    async def accept(values: dict[str, str]) -> Plan:
        low, dots, high = values["replicas"].partition("..")
        plan, until = talk.engine.plan, _deadline(talk, values["for"])
        target = typed_number(values["HPA target"]) if values.get("HPA target") else None
        if dots:
            return await plan(
                Verb.BOUNDS,
                workload.ref,
                min=typed_count(low),
                max=typed_count(high),
                target=target,
                until=until,
            )
        if target is None:
            return await plan(Verb.SCALE, workload.ref, replicas=typed_count(low), until=until)
        if low not in ("", fields["replicas"]):
            raise BadInput("a target goes with the HPA's bounds, like 2..8, and not with a replica count")
        return await plan(Verb.BOUNDS, workload.ref, target=target, until=until)

    note = "Type the number of replicas."
    if inputs:
        autoscaler = inputs.autoscaler
        bounds = f"{autoscaler.minimum}..{autoscaler.maximum}"
        note = f"Type a number, or MIN..MAX to move the HPA's bounds, now {bounds}."
        if autoscaler.keda:
            note += f" Bounds go to KEDA's ScaledObject {autoscaler.keda}."
    note += ' A time in "for", like 2h, notes when to restore it.'
    await confirm_and_perform(talk, await talk.ask(Form(f"Scale {workload.ref}", note, fields, accept)))
