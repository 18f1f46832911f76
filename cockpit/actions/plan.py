"""A write, described before it is made."""

import shlex
from collections.abc import Awaitable, Callable
from dataclasses import dataclass, replace
from typing import Any, Self

from cockpit.journal.events import Event
from cockpit.kube.client import Client
from cockpit.model.action import Action
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Workload
from cockpit.present.preview import Preview

Emit = Callable[[Event], None]
Perform = Callable[[Emit], Awaitable[str | None]]  # it may return an outcome in place of the preview's own


@dataclass(frozen=True)
class NewTemplate:
    workload: Workload
    raw: Json  # of the workload, as it is
    template: Json
    deleted: tuple[str, ...] = ()  # broken Pods whose deletion follows


@dataclass(frozen=True)
class NewCount:
    workload: Workload
    replicas: int
    maximum: int | None = None  # If it is given, this and `replicas` are the new bounds of its HPA.
    required: bool = True  # It is False if only the maximum is asked about.


@dataclass(frozen=True)
class NewCounts:
    """The counts of workloads in one namespace, which are forecast together."""

    counts: tuple[NewCount, ...]


@dataclass(frozen=True, kw_only=True)
class Plan(Preview):
    action: Action
    run: Perform | None  # None when there is nothing to do
    writes: bool = True  # one that changes nothing in the cluster needs no consent, and is not journalled
    opens_round: bool = True
    uses_api: bool = True
    workload: Ref | None = None  # behind the Service that it sends requests to
    follow_up: "Plan | None" = None  # offered once this one is made
    intent: NewTemplate | NewCounts | None = None  # what there is to forecast

    @classmethod
    def of(cls, preview: Preview, action: Action, run: Perform | None, **more: Any) -> Self:
        return cls(**vars(preview) | more, action=action, run=run)

    def named(self, name: str) -> Self:
        """Returns the same plan, with a scenario's own label before ours."""
        return replace(self, label=f"{name}: {self.label}", action=replace(self.action, name=name))


def cluster_flags(client: Client, namespace: str | None) -> list[str]:
    return [*client.flags, "-n", namespace] if namespace else client.flags


def kubectl(client: Client, namespace: str | None, *words: str) -> str:
    return shlex.join(["kubectl", *cluster_flags(client, namespace), *words])
