"""Chooses several workloads to scale, plans them together, and follows them afterwards."""

import time
from collections.abc import AsyncIterator, Mapping, Sequence

from cockpit.actions.scale_several import JointScale, scale_several
from cockpit.analysis.rollout_end import RolloutEnd
from cockpit.engine.live import LiveEngine
from cockpit.engine.waits import rollout_outcome
from cockpit.journal.events import Wrote
from cockpit.kinds import KINDS, is_revision, kind_of
from cockpit.kube.client import Client
from cockpit.model.action import Verb
from cockpit.model.errors import ApiError, BadInput, NotAllowed
from cockpit.model.several import ChosenWorkloads
from cockpit.model.text import clean, listing
from cockpit.model.workload import Ref
from cockpit.present.words.access import unread_text
from cockpit.sources.reader import KindReader, unread_by_kind
from cockpit.system.tasks import together

__all__ = ["JointScale", "choose_to_scale", "follow_several", "plan_several"]

_LAST_LOOK_SECONDS = 1  # Once the time is up, each workload that is left still gets this long.


async def choose_to_scale(
    engine: LiveEngine, names: Sequence[str], selector: str | None, namespace: str | None = None
) -> ChosenWorkloads:
    """A workload that is named twice counts once, however it is spelled."""
    namespace = namespace or engine.namespace
    if bool(names) == (selector is not None):
        raise BadInput("name the workloads, or choose them with a selector, but not both")
    if selector is None:
        return ChosenWorkloads(tuple({await engine.read.resolve(name, namespace): None for name in names}))
    if not selector.strip():  # The server would take it to mean every workload.
        raise BadInput("the selector is empty; write it like tier=front")
    chosen = await _labelled(engine.connection.client, namespace, selector)
    if chosen.refs:
        return chosen
    what = f'"{clean(selector)}" in namespace {namespace}'
    if chosen.unread:
        raise NotAllowed(f"no workload was found to match {what}, but {unread_text(chosen.unread[0])}")
    if chosen.left_out:
        raise BadInput(
            f"nothing with a replica count matches {what}: it finds only {listing(chosen.left_out)}"
        )
    await engine.read.require_namespace(namespace)
    raise BadInput(f"no workload matches {what}. The selector is for a workload's own labels, not its Pods'")


async def _labelled(client: Client, namespace: str, selector: str) -> ChosenWorkloads:
    readers = [KindReader(client, kind, namespace, labels=selector) for kind in KINDS]
    try:
        lists = await together(reader.list() for reader in readers)
    except ApiError as error:
        if error.code != 400:
            raise
        raise BadInput(f'"{clean(selector)}" is not a valid selector: {error}') from None
    found = [workload.ref for workloads in lists for workload in workloads if not is_revision(workload)]
    return ChosenWorkloads(
        tuple(ref for ref in found if Verb.SCALE in kind_of(ref).verbs),
        tuple(ref for ref in found if Verb.SCALE not in kind_of(ref).verbs),
        tuple(unread for kind, unread in unread_by_kind(readers).items() if Verb.SCALE in KINDS[kind].verbs),
    )


async def plan_several(
    engine: LiveEngine, chosen: ChosenWorkloads, verb: Verb, values: Mapping[str, object], until: float | None
) -> JointScale:
    return await scale_several(engine.connection.client, chosen, verb, values, until)


async def follow_several(
    engine: LiveEngine, joint: JointScale, timeout: float
) -> AsyncIterator[tuple[Ref, RolloutEnd]]:
    """Yields how each workload's scale ended. They share the `timeout`, and zero waits for ever."""
    deadline = time.monotonic() + timeout
    for ref, part in list(joint.parts.items()):
        await engine.follow(ref)
        await engine.complete()
        if part.change:
            engine.emit(Wrote(part.change))
        left = max(_LAST_LOOK_SECONDS, deadline - time.monotonic()) if timeout else 0
        end = await rollout_outcome(engine, left, lambda _: None)
        joint.note(ref, state=end.state)
        yield ref, end
