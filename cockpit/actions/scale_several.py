"""Scales several workloads, or moves their HPAs' bounds, as one Plan."""

import asyncio
from collections.abc import Mapping
from dataclasses import replace
from functools import partial
from typing import Any

from cockpit.actions import scale
from cockpit.actions.plan import Emit, NewCounts, Plan
from cockpit.actions.spec_values import NothingToPutBack, restore_command
from cockpit.journal.events import Event, Wrote
from cockpit.kube.client import Client
from cockpit.kube.retry import is_temporary, was_not_carried_out
from cockpit.model.action import Verb
from cockpit.model.errors import BadInput, CockpitError, NotAllowed, Refused
from cockpit.model.several import ChosenWorkloads, ScaledPart, WriteResult
from cockpit.model.workload import Ref
from cockpit.present.words import several as words
from cockpit.system.tasks import a_few_at_a_time


class JointScale:
    """Holds one Plan for all the workloads, and keeps note of what has become of each.

    Kubernetes cannot change several objects in one write. They are written in order, up to the first failure.
    """

    def __init__(
        self, client: Client, chosen: ChosenWorkloads, plans: Mapping[Ref, Plan], has_deadline: bool
    ) -> None:
        self._client, self._plans, self._has_deadline = client, plans, has_deadline
        self.chosen = chosen
        self.parts = {
            ref: ScaledPart(ref, WriteResult.NOT_TRIED if plan.run else WriteResult.NOT_NEEDED)
            for ref, plan in plans.items()
        }
        action = next(iter(plans.values())).action
        intents = [plan.intent for plan in plans.values() if isinstance(plan.intent, NewCounts)]
        self.plan = Plan.of(
            words.several_preview(chosen, plans, action.verb is Verb.BOUNDS),
            action,
            self._write_all if any(plan.run for plan in plans.values()) else None,
            intent=NewCounts(tuple(count for intent in intents for count in intent.counts)),
        )

    def written_text(self, problem: str = "") -> str:
        parts = list(self.parts.values())
        touched = [part.ref for part in parts if part.write in (WriteResult.MADE, WriteResult.UNKNOWN)]
        restore = restore_command(self._client, *touched) if self._has_deadline and touched else ""
        return words.written_text(parts, problem, restore)

    def note(self, ref: Ref, **fields: Any) -> None:
        self.parts[ref] = replace(self.parts[ref], **fields)

    def _note_change(self, ref: Ref, event: Event) -> None:
        if isinstance(event, Wrote):
            self.note(ref, change=event.change)

    async def _write_all(self, _: Emit) -> str:
        for ref, plan in self._plans.items():
            if plan.run is None:
                continue
            try:
                await plan.run(partial(self._note_change, ref))
            except asyncio.CancelledError:
                self.note(ref, write=WriteResult.UNKNOWN)
                raise
            except CockpitError as error:
                may_be_made = is_temporary(error) and not was_not_carried_out(error)
                self.note(ref, write=WriteResult.UNKNOWN if may_be_made else WriteResult.FAILED)
                error.args = (self.written_text(str(error)),)
                raise
            self.note(ref, write=WriteResult.MADE)
        return self.written_text()


async def scale_several(
    client: Client, chosen: ChosenWorkloads, verb: Verb, values: Mapping[str, Any], until: float | None
) -> JointScale:
    """Plans every workload first. If any cannot be planned, it names them all, and nothing is written."""
    restore = restore_command(client, *chosen.refs)

    async def planned(ref: Ref, until: float | None) -> Plan:
        if verb is Verb.SCALE:
            return await scale.scale(client, ref, values["replicas"], until, restore)
        bounds = values.get("min"), values.get("max")
        return await scale.set_bounds(client, ref, *bounds, values.get("target"), until, restore)

    async def plan_or_problem(ref: Ref) -> Plan | CockpitError:
        try:
            return await planned(ref, until)
        except NothingToPutBack:
            return replace(
                await planned(ref, None), run=None, effects=(words.NO_DEADLINE_NEEDED,), command=""
            )
        except (BadInput, NotAllowed, Refused) as error:
            return error

    answers = await a_few_at_a_time(chosen.refs, plan_or_problem, "Planning each workload")
    by_ref = dict(zip(chosen.refs, answers, strict=True))
    if problems := {ref: answer for ref, answer in by_ref.items() if isinstance(answer, CockpitError)}:
        gravest = max(problems.values(), key=lambda error: error.exit_code)
        gravest.args = (words.unplannable_text({ref: str(error) for ref, error in problems.items()}),)
        raise gravest
    plans = {ref: answer for ref, answer in by_ref.items() if isinstance(answer, Plan)}
    return JointScale(client, chosen, plans, until is not None)
