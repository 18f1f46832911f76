"""One cluster and the means to act on it. Every write, from a key, a command or a scenario, runs here."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from cockpit.actions.containers import NodeDriver
from cockpit.actions.ledger import CORDONED, Debt, Ledger
from cockpit.actions.plan import Emit, Plan
from cockpit.journal.events import WriteBegan, WriteEnded
from cockpit.kube import decode
from cockpit.kube.client import Client
from cockpit.kube.metrics import read_settings
from cockpit.kube.paths import path
from cockpit.kube.survey import survey
from cockpit.model.autoscaler import ControllerSettings
from cockpit.model.errors import CockpitError, NotAllowed
from cockpit.model.workload import WORKLOAD_KINDS, Ref
from cockpit.system.tasks import together

if TYPE_CHECKING:
    from cockpit.analysis.audit import Finding


@dataclass(frozen=True)
class LabHooks:
    """What the built-in cluster offers in place of kubelets, kube-proxy and a readable controller Pod."""

    controller_flags: tuple[str, ...]
    proxy_delay: float
    service_url: Callable[[str, str, int], Awaitable[str]]
    set_metrics: Callable[[bool], Awaitable[None]]


@dataclass(frozen=True)
class Site:
    client: Client
    driver: NodeDriver
    ledger: Ledger
    lab: LabHooks | None = None
    overrides: tuple[str, ...] = field(default=())  # controller-manager flags that the user vouches for

    @property
    def context(self) -> str:
        return self.client.context.name

    async def settings(self) -> ControllerSettings:
        settings = await read_settings(self.client)
        if self.lab:
            settings = settings.with_flags(self.lab.controller_flags, "the lab's flags")
        if self.overrides:
            settings = settings.with_flags(self.overrides, f"{settings.source}, with your overrides")
        return settings

    async def perform(self, plan: Plan, emit: Emit) -> str:
        if plan.run is None:
            return plan.effects[0]
        self.client.require_writable(plan.label)
        emit(WriteBegan(plan.label, plan.command, plan.opens_round))
        try:
            outcome = await plan.run(emit)
        except (CockpitError, asyncio.CancelledError) as error:
            emit(WriteEnded(plan.label, str(error) or "cancelled", ok=False))
            raise
        emit(WriteEnded(plan.label, outcome, ok=True))
        return outcome

    async def debts(self, patience: float = 2) -> list[Debt]:
        """What we left cordoned or stopped, less what someone has since put back."""

        async def repaid(debt: Debt) -> bool:
            raw = await self.client.find(path("Node", None, debt.node))
            if raw is None:
                return True
            node = decode.node(raw)
            if debt.state == CORDONED:
                return not node.cordoned
            return bool((await self.driver.machine(debt.node, node)).running)

        async def settle(debt: Debt) -> None:
            with suppress(CockpitError):
                if await repaid(debt):
                    self.ledger.remove(debt.node, debt.state)

        with suppress(TimeoutError):  # the list then errs towards telling of a node
            async with asyncio.timeout(patience):
                await together(map(settle, self.ledger.debts()))
        return self.ledger.debts()

    async def audit(self, namespace: str | None, target: Ref | None = None) -> "list[Finding]":
        from cockpit.analysis.audit import INFO, Finding, audit

        kinds = [*WORKLOAD_KINDS, "PodDisruptionBudget", "HorizontalPodAutoscaler", "Service"]
        settings = await self.settings()
        seen = await survey(self.client, kinds, namespace, ["Node", "Pod"])
        if all(kind in seen.unseen for kind in WORKLOAD_KINDS) and not seen.workloads:
            raise NotAllowed(seen.unseen["Deployment"])
        blind = Finding("not-checked", INFO, namespace or "", "", "", "", "Ask for read access to it.")
        gaps = [
            replace(blind, kind=kind, message=f"Partial sight: {why}.")
            for kind, why in sorted(seen.unseen.items())
        ]
        return audit(seen, settings, namespace, target) + gaps
