"""The changes that a window makes and takes back. Each is stored before it is made, and may be made twice."""

from cockpit.actions.annotations import clear_revisions
from cockpit.actions.changed_nodes import ChangedNodeList
from cockpit.actions.cordon import set_cordon
from cockpit.actions.maintenance.lock import signature
from cockpit.actions.maintenance.progress import Progress
from cockpit.analysis.window.surge import Surge
from cockpit.decode.fields import window_note
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.writes import patch_values
from cockpit.model.errors import Outdated
from cockpit.model.history import NodeChange
from cockpit.model.objects import Node
from cockpit.model.record import Json
from cockpit.model.window import Alteration
from cockpit.model.workload import WINDOW_NOTE, Ref


def node_ref(name: str) -> Ref:
    return Ref("Node", "", name, "v1")


def surge_alterations(surge: Surge) -> list[Alteration]:
    """In the order of their taking back. Under an HPA, the replicas are the HPA's to raise."""
    workload, more = surge.workload, surge.workload.replicas + 1
    replicas = Alteration(workload.ref, workload.uid, {"replicas": workload.replicas}, {"replicas": more})
    if (autoscaler := surge.autoscaler) is None:
        return [replicas]
    before, after = {"minReplicas": autoscaler.minimum}, {"minReplicas": max(more, autoscaler.minimum)}
    if autoscaler.maximum < more:
        before["maxReplicas"], after["maxReplicas"] = autoscaler.maximum, more
    holder = Ref("HorizontalPodAutoscaler", workload.namespace, autoscaler.name, "autoscaling/v2")
    return [Alteration(holder, autoscaler.uid, before, after), replicas]


class Alterations:
    def __init__(self, client: Client, changed_nodes: ChangedNodeList, progress: Progress) -> None:
        self._client, self._changed_nodes, self._progress = client, changed_nodes, progress

    def has(self, target: Ref) -> bool:
        return any(each.target == target for each in self._progress.window.altered)

    async def cordon(self, node: Node) -> None:
        if not self.has(node_ref(node.name)):
            self._note(Alteration(node_ref(node.name), node.uid))
        note = f"cordoned for {signature(self._progress.window)}"
        await set_cordon(self._client, self._changed_nodes, node.name, True, note)

    async def add_replica(self, surge: Surge) -> None:
        window = self._progress.window
        # After a cut, the stored values are the original ones, and those in the cluster may be ours.
        altered = {each.target: each for each in (*surge_alterations(surge), *window.altered)}
        surged = dict.fromkeys([*window.surged, surge.workload.ref])
        self._progress.save(altered=tuple(altered.values()), surged=tuple(surged))
        first = next(iter(altered.values()))
        raw = await self._client.find(_url(first.target))
        if raw is None or raw["metadata"]["uid"] != first.uid or not _is_as_we_know_it(first, raw):
            await self._put_back([altered[each.target] for each in surge_alterations(surge)])
            raise Outdated(f"someone has just changed {first.target.full_name}, so no replica was added")
        was = ", ".join(f"{name} was {value}" for name, value in first.before.items())
        await self._patch(first.target, first.after, f"{was} before {signature(self._progress.window)}")

    async def take_replicas_away(self) -> None:
        await self._put_back([each for each in self._progress.window.altered if each.before])

    async def uncordon(self, name: str) -> None:
        await self._put_back(
            [each for each in self._progress.window.altered if each.target == node_ref(name)]
        )

    async def _put_back(self, alterations: list[Alteration]) -> None:
        """A value that someone else has changed since is left as it is."""
        for each in alterations:
            overtaken = self._progress.window.overtaken
            raw = await self._client.find(_url(each.target))
            if raw and raw["metadata"]["uid"] == each.uid:
                if not each.before:
                    await set_cordon(self._client, self._changed_nodes, each.target.name, False, "")
                elif not await self._restore_spec(each, raw):
                    overtaken = (*overtaken, each.target)
            elif not each.before:
                self._changed_nodes.remove(each.target.name, NodeChange.CORDONED)
            left = tuple(other for other in self._progress.window.altered if other != each)
            self._progress.save(altered=left, overtaken=overtaken)

    async def _restore_spec(self, each: Alteration, raw: Json) -> bool:
        still_ours = {name: v for name, v in each.before.items() if raw["spec"].get(name) == each.after[name]}
        if still_ours or window_note(raw["metadata"]):
            await self._patch(each.target, still_ours, "")
        if each.target.kind == "Deployment":
            await clear_revisions(self._client, each.target, WINDOW_NOTE)
        return _is_as_we_know_it(each, raw)

    def _note(self, alteration: Alteration) -> None:
        self._progress.save(altered=(*self._progress.window.altered, alteration))

    async def _patch(self, target: Ref, spec: dict[str, int], note: str) -> None:
        body = {"metadata": {"annotations": {WINDOW_NOTE: note or None}}, "spec": spec}
        await patch_values(
            self._client,
            _url(target),
            body,
            lambda raw: bool(window_note(raw["metadata"])) == bool(note),
        )


def _is_as_we_know_it(each: Alteration, raw: Json) -> bool:
    return all(raw["spec"].get(name) in (value, each.after[name]) for name, value in each.before.items())


def _url(target: Ref) -> str:
    return path(target.kind_key, target.namespace or None, target.name)
