"""Runs a scenario's maintenance window. It does no work on the nodes, and is aborted if it stops."""

from collections.abc import Mapping, Sequence
from typing import Any

from cockpit.analysis.window.outcome import did_harm
from cockpit.analysis.window.plan import WindowPlan
from cockpit.engine import LiveEngine, Maintenance
from cockpit.model.errors import Refused
from cockpit.model.window import Ending, WindowOptions, WindowRules, Work
from cockpit.model.window_options import service_path
from cockpit.present.words.window import answer_text
from cockpit.present.words.window_run import harm_text
from cockpit.probe.settings import ProbeSettings
from cockpit.system.tasks import to_the_end

_WAIT_SECONDS = 120


class WindowStep:
    def __init__(self, engine: LiveEngine, probing: ProbeSettings) -> None:
        self._engine, self._probing = engine, probing
        self.plan: WindowPlan | None = None

    async def take(self, given: Mapping[str, Any]) -> None:
        """Raises Refused if the plan is not ok, or the window stops or does harm."""
        engine, maintenance = self._engine, Maintenance(self._engine)
        services = (
            [service_path(given["probe"], engine.snapshot.target.namespace)] if "probe" in given else []
        )
        options = WindowOptions(
            WindowRules(fix=given.get("fix", False)),
            Work.NOTHING,
            timeout=_WAIT_SECONDS,
            services=tuple(services),
            probe_image=self._probing.image,
        )
        proposal = await maintenance.propose((), given["selector"], options)
        self.plan = proposal.plan
        if not proposal.plan.ok:
            raise Refused(answer_text(proposal.plan))
        if given.get("dry-run"):
            return
        await maintenance.require_startable(proposal)
        try:
            window = await maintenance.start(proposal, self)
        finally:
            if maintenance.left_unfinished():
                await to_the_end(maintenance.abort())
        if window.ending is not Ending.DONE:
            raise Refused(f"the window stopped: {window.problem}")
        if did_harm(window):
            raise Refused(harm_text(window))

    async def work_is_done(self, nodes: Sequence[str]) -> None:
        """Returns at once, because a drill does no work on a node."""

    def command_printed(self, node: str, line: str) -> None:
        """Does nothing, because a drill runs no command."""
