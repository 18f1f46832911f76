"""Finds out whether the objects that new Pods name exist. It asks for their names, and for nothing else."""

from collections.abc import Mapping
from dataclasses import replace
from functools import partial

from cockpit.kube.client import Client
from cockpit.kube.paths import CLUSTER_SCOPED, RESOURCES, path
from cockpit.kube.retry import retry
from cockpit.model.cluster import Cluster, Unread
from cockpit.model.errors import ApiError
from cockpit.model.makers import DryRun, PodMaker
from cockpit.model.needs import CHECKED_BY_SERVER, CLAIM, NamedObject
from cockpit.sources.reader import is_worth_repeating
from cockpit.system.tasks import a_few_at_a_time

_Where = tuple[str, str | None]  # This is a kind and a namespace.


async def with_needs_checked(client: Client, cluster: Cluster, namespaces: Mapping[str, str]) -> Cluster:
    """Leaves each maker with only the needs that are missing, or that could not be checked.

    `namespaces` is keyed by the maker's uid. It takes one list for each kind that a namespace's Pods name.
    """
    makers = [maker for uid, maker in cluster.makers.items() if maker.makes_pods and uid in namespaces]
    asked = {_where(need, namespaces[maker.uid]): None for maker in makers for need in _open_needs(maker)}
    answers = await a_few_at_a_time(list(asked), partial(_names, client), "Looking for what the Pods name")
    names = dict(zip(asked, answers, strict=True))
    checked = {maker.uid: _checked(cluster, maker, namespaces[maker.uid], names) for maker in makers}
    unread: dict[str, Unread] = {}
    for (kind, _), answer in names.items():
        if isinstance(answer, Unread):
            unread[kind] = replace(answer, namespace=None) if kind in unread else answer
    return replace(cluster, makers=cluster.makers | checked, unread=cluster.unread | unread)


def _open_needs(maker: PodMaker) -> list[NamedObject]:
    answered = () if maker.dry_run is DryRun.NOT_SENT else CHECKED_BY_SERVER
    return [need for need in maker.needs if not (need.missing or need.kind in answered)]


def _where(need: NamedObject, namespace: str) -> _Where:
    return need.kind, None if need.kind in CLUSTER_SCOPED else namespace


async def _names(client: Client, where: _Where) -> set[str] | Unread:
    kind, namespace = where
    try:
        return await retry(partial(client.only_names, path(kind, namespace)), is_worth_repeating, seconds=0)
    except ApiError as error:
        if error.code != 403:
            raise
        return Unread(RESOURCES[kind][1], namespace, error.not_in_files, only_names=True)


def _checked(
    cluster: Cluster, maker: PodMaker, namespace: str, names: Mapping[_Where, set[str] | Unread]
) -> PodMaker:
    left = [need for need in maker.needs if need.missing and need.kind != CLAIM]
    for need in _open_needs(maker):
        existing = names[_where(need, namespace)]
        if isinstance(existing, Unread):
            left.append(need)
        elif need.name and need.name not in existing:
            left.append(replace(need, missing=True))
    if CLAIM not in cluster.unread:
        absent = (name for name in maker.template.spec.claims if (namespace, name) not in cluster.claims)
        left += [NamedObject(CLAIM, name, missing=True) for name in absent]
    return replace(maker, needs=tuple(left))
