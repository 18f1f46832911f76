"""Plans, starts, resumes and aborts a maintenance window."""

import secrets
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from cockpit.actions.cordon import require_cordon_access
from cockpit.actions.maintenance import checking, lock, resuming
from cockpit.actions.maintenance.command import variables_used_by
from cockpit.actions.maintenance.identity import identify
from cockpit.actions.maintenance.ledger import read_left_changed, surge_alterations
from cockpit.actions.maintenance.resuming import Amendments as Amendments
from cockpit.actions.maintenance.shared_copy import packed
from cockpit.actions.maintenance.store import StoredWindow, WindowStore
from cockpit.actions.maintenance.whereabouts import FoundWindow, find_window
from cockpit.actions.maintenance.work import Attendant as Attendant
from cockpit.analysis.disruption.pod_plan import Verdict
from cockpit.analysis.window.consent import doubts_of
from cockpit.analysis.window.plan import WindowPlan
from cockpit.analysis.window.rebalance import Spreading, crowded_workloads, plan_spreading
from cockpit.analysis.window.timing import least_work_seconds
from cockpit.engine.live import LiveEngine
from cockpit.engine.service_probes import checked_routes
from cockpit.engine.window_session import WindowSession, recording_continued
from cockpit.kube.access import require_access
from cockpit.kube.lists import choose_nodes
from cockpit.kube.retry import is_temporary
from cockpit.model.errors import BadInput, CockpitError, NotAllowed, Refused
from cockpit.model.pod import Pod
from cockpit.model.window import NodeStep, Window, WindowOptions, Work
from cockpit.model.workload import Ref
from cockpit.present.words import window_run as words
from cockpit.present.words.access import unread_text
from cockpit.present.words.handover import CHANGED_SINCE_THE_PREVIEW, still_alive_text
from cockpit.present.words.window import refusal_text
from cockpit.sources.drain import read_for_nodes
from cockpit.system.tasks import in_thread
from cockpit.system.user import user_and_machine

_IDENTIFYING_NODES = 100  # The UIDs of so many nodes are enough to know the cluster by.


@dataclass(frozen=True)
class Proposal:
    plan: WindowPlan
    options: WindowOptions
    node_uids: dict[str, str]


@dataclass(frozen=True)
class UnfinishedWindow:
    window: Window
    options: WindowOptions
    work_notes: list[str]  # These sentences say what has become of the work that was under way.
    undecided: list[str]  # Nobody knows how the command for these nodes ended.
    lacks_command: bool  # The window was begun on another machine, so its command must be given again.
    recording: str


@dataclass(frozen=True)
class Resumption:
    amendments: Amendments
    options: WindowOptions
    plan: WindowPlan | None  # This is for the nodes that have not been begun, if there are any.
    stops: int = 0  # The window had stopped this many times before, when the user looked at it.


def _unfinished(store: WindowStore, stored: StoredWindow) -> UnfinishedWindow:
    return UnfinishedWindow(
        stored.window,
        stored.options,
        resuming.work_notes(store, stored),
        [step.node for step in stored.window.steps if resuming.has_unknown_outcome(store, stored, step)],
        resuming.needs_command(store, stored) and not stored.options.command,
        stored.recording,
    )


def _as_planned(step: NodeStep, plan: WindowPlan) -> NodeStep:
    planned = next((each for each in plan.steps if step.node in each.nodes), None)
    if planned is None:
        return step
    return replace(
        step,
        verdict=plan.standing(planned),
        planned_pods=sum(p.pod.node == step.node and p.is_evicted for p in planned.pods),
        planned_down=tuple(down.workload for down in planned.down_on(step.node)),
        planned_pending=tuple(planned.pending_on(step.node)),
        planned_seconds=plan.seconds_of(planned),
    )


def _agreeing_to(plan: WindowPlan, stored: StoredWindow) -> StoredWindow:
    doubts = (doubt for step in plan.steps for doubt in doubts_of(plan, step))
    return replace(
        stored,
        agreed_surges=tuple(dict.fromkeys([*stored.agreed_surges, *plan.surges])),
        agreed_doubts=tuple(dict.fromkeys([*stored.agreed_doubts, *doubts])),
    )


class Maintenance:
    def __init__(self, engine: LiveEngine, tries_refused_steps: bool = False) -> None:
        """A rehearsal tries the steps that the plan refuses, so that Kubernetes gets to judge them."""
        self._tries_refused_steps = tries_refused_steps
        self._engine, self._connection, self._client = engine, engine.connection, engine.connection.client
        self._session: WindowSession | None = None  # This is of the window that this object ran last.
        self._is_pause_asked = False  # A window takes some requests to get its session.

    @property
    def command(self) -> str:
        """The user can paste this command, followed by --resume or --abort."""
        return self._engine.command("cockpit", None, "maintain")

    @property
    def checks(self) -> dict[str, WindowPlan]:
        """By node, this is the plan that was made just before its step."""
        return self._session.checks if self._session else {}

    async def propose(self, names: Sequence[str], selector: str, options: WindowOptions) -> Proposal:
        """Plans a window, and changes nothing. Nodes that a selector chose are put in the safest order."""
        if self._connection.copy:  # The copy's nodes have the real ones' names.
            work = Work.NOTHING if options.command else options.work
            options = replace(options, work=work, command="", gates=())
        nodes = [node.name for node in await choose_nodes(self._client, names, selector)]
        cluster, plan = await checking.preview(self._client, nodes, options, may_reorder=not names)
        return Proposal(plan, options, {node.name: node.uid for node in cluster.nodes})

    async def propose_spreading(self, options: WindowOptions) -> list[Spreading]:
        """Plans --rebalance where it is given with no nodes."""
        cluster = await read_for_nodes(self._client, None)
        if unread := cluster.unread.get("Pod") or cluster.unread.get("Node"):
            raise NotAllowed(f"{unread_text(unread)}, so it is unknown which workloads are all on one node")
        now = time.time() + self._client.clock_offset
        return await in_thread(
            lambda: plan_spreading(cluster, crowded_workloads(cluster), options.rules, now)
        )

    async def require_startable(self, proposal: Proposal) -> None:
        """Raises whatever would keep the window from starting, so that the user is not asked in vain."""
        plan = proposal.plan
        await self.require_no_other_window()
        if not plan.may_start:
            raise Refused(refusal_text(plan))
        leaving = [p.pod for step in plan.steps for p in step.pods if p.verdict is not Verdict.SKIP]
        await self.require_rights(plan.nodes[0], leaving)
        for surge in plan.surges.values():
            # Its ReplicaSet gets a copy of our annotation, which must be removed again.
            await require_access(self._client, "patch", Ref("ReplicaSet", surge.workload.namespace, ""))
            for alteration in surge_alterations(surge):
                await require_access(self._client, "patch", alteration.target)
        await checked_routes(self._connection, proposal.options)

    async def require_rights(self, node: str, leaving: Sequence[Pod]) -> None:
        self.require_writable()
        await lock.writable_namespace(self._client)
        await require_cordon_access(self._client, node)
        await require_access(self._client, "list", Ref("Pod", "", "", "v1"))
        for namespace in sorted({pod.namespace for pod in leaving}):
            await require_access(self._client, "create", Ref("Pod", namespace, "", "v1"), "eviction")

    async def require_no_other_window(self) -> None:
        """Refuses if this cluster has an unfinished window, on this machine or on another."""
        found = await self._find()
        if found and found.lease and found.is_alive_elsewhere:
            raise lock.taken(self._client, found.lease)
        if found:
            raise Refused(words.unfinished_text(found.stored.window, self.command))
        if lease := await lock.find_if_allowed(self._client):
            raise lock.taken(self._client, lease)

    def require_writable(self) -> None:
        self._client.require_writable("run a maintenance window")

    async def unfinished(self) -> UnfinishedWindow | None:
        """Returns this cluster's unfinished window. It refuses while that is running."""
        if (found := await self._find()) is None:
            return None
        _require_dead_owner(found)
        if found.store.file.exists():
            with suppress(NotAllowed), found.store.held():
                pass  # A window that is running here must not be shown as one that was cut off.
        left = await read_left_changed(self._client, found.stored.window)
        return _unfinished(
            found.store, replace(found.stored, window=replace(found.stored.window, left_changed=left))
        )

    def left_unfinished(self) -> UnfinishedWindow | None:
        """Returns the window that this object ran, if that has stopped. It makes no request."""
        if self._session is None or not self._session.progress.store.file.exists():
            return None
        return _unfinished(self._session.progress.store, self._session.progress.stored)

    def pause(self) -> None:
        """Has the window that this object runs finish its present node, and then stop."""
        self._is_pause_asked = True
        if self._session:
            self._session.progress.tell(pause_asked_by=user_and_machine())

    async def start(self, proposal: Proposal, attendant: Attendant) -> Window:
        plan, self._is_pause_asked = proposal.plan, False
        steps = tuple(
            _as_planned(NodeStep(node, proposal.node_uids[node], group), plan)
            for group, step in enumerate(plan.steps)
            for node in step.nodes
        )
        return await self._start(_agreeing_to(plan, await self._new(steps, proposal.options)), attendant)

    async def start_spreading(self, options: WindowOptions, attendant: Attendant) -> Window:
        self._is_pause_asked = False
        return await self._start(await self._new((), replace(options, work=Work.NOTHING)), attendant)

    async def propose_resuming(self, amendments: Amendments) -> Resumption:
        """Plans the nodes that have not been begun afresh, and changes nothing."""
        if self._connection.copy:  # The copy's nodes have the real ones' names.
            amendments = replace(amendments, command="", gates=())
        found = await self._find_to_go_on_with()
        stored = resuming.amended(found.store, found.stored, amendments, time.time())
        plan = await checking.replan(self._client, stored.window, stored.options, amendments.allowed_outages)
        # A node that is under way must be finished whatever comes after it.
        if plan and not plan.may_start and not stored.window.under_way:
            raise Refused(words.cannot_resume_text(plan))
        return Resumption(amendments, stored.options, plan, len(found.stored.window.stops))

    async def resume(self, attendant: Attendant, resumption: Resumption | None = None) -> Window:
        self._is_pause_asked = False
        found = await self._find_to_go_on_with()
        amendments = resumption.amendments if resumption else Amendments()
        with found.store.held():
            if resumption and resumption.stops != len(found.stored.window.stops):
                raise Refused(CHANGED_SINCE_THE_PREVIEW)  # The user's word was about what has since changed.
            stored = resuming.amended(found.store, found.stored, amendments, time.time())
            if resumption and (plan := resumption.plan):
                steps = tuple(_as_planned(step, plan) for step in stored.window.steps)
                stored = replace(stored, window=replace(stored.window, steps=steps))
                # After any other stop, only the doubts that it named are agreed.
                if found.stored.window.paused:
                    stored = _agreeing_to(plan, stored)
            stored = replace(stored, cluster=await identify(self._client, stored.cluster.nodes))
            if found.lease and not found.has_its_lease:
                raise lock.taken(self._client, found.lease)
            namespace = found.lease.namespace if found.lease else await lock.writable_namespace(self._client)
            stored = replace(stored, lease_namespace=namespace)
            with _taking_custody(found):
                lease = await self._claim(found.lease, stored)
            return await self._run(found.store, stored, lease, attendant)

    async def abort(self) -> Window:
        found = await self._find_to_go_on_with()
        stored, lease = found.stored, None
        with found.store.held():
            stored = replace(stored, window=resuming.picked_up(stored.window, time.time()))
            if found.has_its_lease:
                with _taking_custody(found):
                    lease = await self._claim(found.lease, stored)
            elif found.lease and (left := await read_left_changed(self._client, stored.window)):
                # The other window may be working on one of these nodes, having found it cordoned already.
                raise Refused(words.held_by_another_text(found.lease.whose, left))
            with recording_continued(self._engine, stored):
                self._session = WindowSession(self._engine, found.store, stored, lease)
                return await self._session.abort()

    async def _find(self) -> FoundWindow | None:
        return await find_window(self._client, self._connection.changed_nodes)

    async def _find_to_go_on_with(self) -> FoundWindow:
        self.require_writable()
        if (found := await self._find()) is None:
            raise BadInput(words.NONE_UNFINISHED)
        _require_dead_owner(found)
        if found.lease and found.has_its_lease:
            await lock.require_custody_rights(self._client, found.lease.namespace)
        return found

    async def _claim(self, lease: lock.WindowLease | None, stored: StoredWindow) -> lock.WindowLease:
        if lease:
            return await lock.take_over(self._client, lease, stored.custodian, packed(stored))
        return await lock.create(
            self._client, stored.lease_namespace, stored.window, stored.custodian, packed(stored)
        )

    async def _new(self, steps: tuple[NodeStep, ...], options: WindowOptions) -> StoredWindow:
        window = Window(
            secrets.token_hex(4),
            self._engine.context,
            time.time(),
            steps,
            options.work,
            rules=options.rules,
            max_loss=options.max_loss,
            owners=(user_and_machine(),),
            until=options.until,
            gate_commands=len(options.gates),
            least_work_seconds=least_work_seconds(options),
        )
        return StoredWindow(
            window,
            options,
            cluster=await identify(
                self._client, {step.node: step.uid for step in steps[:_IDENTIFYING_NODES]}
            ),
            variables=variables_used_by(options.command),
            custodian=secrets.token_hex(8),
            lease_namespace=await lock.writable_namespace(self._client),
            recording=self._engine.recording_path,
        )

    async def _start(self, stored: StoredWindow, attendant: Attendant) -> Window:
        await self.require_no_other_window()
        store = WindowStore(self._connection.changed_nodes.folders.of(stored.cluster))
        with store.held():
            if other := store.load():  # Another cockpit has begun one since the check above.
                raise Refused(words.unfinished_text(other.window, self.command))
            store.forget_earlier_work()
            store.save(stored)
            try:
                lease = await self._claim(None, stored)
            except CockpitError as error:
                if not is_temporary(error):  # Otherwise the Lease may have been made.
                    store.remove()
                raise
            return await self._run(store, stored, lease, attendant)

    async def _run(
        self, store: WindowStore, stored: StoredWindow, lease: lock.WindowLease, attendant: Attendant
    ) -> Window:
        with recording_continued(self._engine, stored):
            self._session = WindowSession(self._engine, store, stored, lease)
            if self._is_pause_asked:
                self.pause()
            return await self._session.run(attendant, self._tries_refused_steps)


def _require_dead_owner(found: FoundWindow) -> None:
    if found.lease and found.is_alive_elsewhere:
        raise Refused(still_alive_text(found.lease.owner))


@contextmanager
def _taking_custody(found: FoundWindow) -> Iterator[None]:
    """The file names the custodian before the Lease does. If another colleague wins, no new file is left."""
    had_file, stored = found.store.file.exists(), found.stored
    if found.lease:
        stored = replace(stored, lease_namespace=found.lease.namespace)
    with suppress(NotAllowed):  # An abort must work on a full disk, and a resume finds that out soon enough.
        found.store.save(stored)
    try:
        yield
    except Refused:
        if not had_file:
            found.store.remove()
        raise
