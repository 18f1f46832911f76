"""Makes a window's changes to the cluster, and takes them back.

Each change is stored before it is made, and may be made twice. The changed object gets an annotation that
names the window, so that no window takes back another's change.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from cockpit.actions.annotations import clear_revisions
from cockpit.actions.cordon import set_cordon
from cockpit.actions.maintenance.changed_nodes import ChangedNodeList
from cockpit.actions.maintenance.lock import is_signed_by, signature
from cockpit.actions.maintenance.progress import Progress
from cockpit.analysis.window.surge import Surge
from cockpit.decode.fields import window_note
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.kube.retry import retry
from cockpit.kube.writes import patch_afresh, patch_values
from cockpit.model.errors import Outdated
from cockpit.model.history import NodeChange
from cockpit.model.objects import Node
from cockpit.model.record import Json
from cockpit.model.window import Alteration, NodeMark, Window
from cockpit.model.workload import WINDOW_NOTE, Ref

_MARKED = "true"


def node_ref(name: str) -> Ref:
    return Ref("Node", "", name, "v1")


def surge_alterations(surge: Surge) -> list[Alteration]:
    """Returns them in the order in which they are taken back. The window sets only the values of the first.

    Under an HPA that is the HPA's, and the HPA then raises the replicas.
    """
    workload, more = surge.workload, surge.workload.replicas + 1
    replicas = Alteration(workload.ref, workload.uid, {"replicas": workload.replicas}, {"replicas": more})
    if (autoscaler := surge.autoscaler) is None:
        return [replicas]
    before, after = {"minReplicas": autoscaler.minimum}, {"minReplicas": max(more, autoscaler.minimum)}
    if autoscaler.maximum < more:
        before["maxReplicas"], after["maxReplicas"] = autoscaler.maximum, more
    holder = Ref("HorizontalPodAutoscaler", workload.namespace, autoscaler.name, "autoscaling/v2")
    return [Alteration(holder, autoscaler.uid, before, after), replicas]


async def read_left_changed(client: Client, window: Window) -> tuple[Alteration, ...]:
    """Returns the window's changes that have not been put back, with the values that the cluster has now."""
    found = []
    for each in window.altered:
        raw = await read_altered(client, each)
        if raw is None or _is_another_windows(raw, window):
            continue
        if each.mark:
            if _value_of(each.mark, raw) == _MARKED:
                found.append(each)
            continue
        if each.is_cordon:
            if raw["spec"].get("unschedulable"):
                found.append(each)
            continue
        now = {name: raw["spec"].get(name, value) for name, value in each.before.items()}
        if differing := {name: value for name, value in each.before.items() if now[name] != value}:
            found.append(replace(each, before=differing, after=now))
    return tuple(found)


async def read_signed(client: Client, window: Window) -> tuple[Alteration, ...]:
    """Returns those of the window's changes whose objects carry its annotation."""
    found = []
    for each in window.altered:
        if (raw := await read_altered(client, each)) and _is_ours(raw, window):
            found.append(each)
    return tuple(found)


class Ledger:
    def __init__(self, client: Client, changed_nodes: ChangedNodeList, progress: Progress) -> None:
        self._client, self._changed_nodes, self._progress = client, changed_nodes, progress

    async def cordon(self, node: Node, marks: Sequence[NodeMark]) -> None:
        """The annotation names the `marks` that the node may get, for whoever has to clear up by hand."""
        window = self._progress.window
        if not window.has_cordoned(node.name):
            self._progress.save(altered=(*window.altered, Alteration(node_ref(node.name), node.uid)))
        done = f"cordoned, and marked with {' and '.join(marks)}," if marks else "cordoned"
        await set_cordon(
            self._client, self._changed_nodes, node.name, True, f"{done} for {signature(window)}"
        )

    async def mark(self, name: str, mark: NodeMark) -> None:
        url = path("Node", None, name)
        raw = await retry(partial(self._client.find, url))
        if raw is None or (was := _value_of(mark, raw)) == _MARKED:  # It is ours already, or someone else's.
            return
        each = Alteration(node_ref(name), raw["metadata"]["uid"], mark=mark, mark_was=was)
        if each not in self._progress.window.altered:
            self._progress.save(altered=(*self._progress.window.altered, each))
        patch = _mark_patch(mark, _MARKED)
        await patch_values(self._client, url, patch, lambda fresh: _value_of(mark, fresh) == _MARKED)

    async def add_replica(self, surge: Surge) -> None:
        window, wanted = self._progress.window, surge_alterations(surge)
        # After a cut, the stored values are the original ones, and those in the cluster may be ours.
        altered = {each.target: each for each in (*wanted, *window.altered)}
        surged = dict.fromkeys([*window.surged, surge.workload.ref])
        self._progress.save(altered=tuple(altered.values()), surged=tuple(surged))
        first, *following = (altered[each.target] for each in wanted)
        try:
            for each in following:  # The annotation warns others that the replicas are only for the moment.
                await self._alter(each, {})
            await self._alter(first, first.after)
        except Outdated:
            raw = await read_altered(self._client, first)
            if raw and not _is_ours(raw, window):  # Its values are not ours, whatever they are.
                self._progress.save(altered=tuple(each for each in altered.values() if each != first))
            await self._put_back(
                [each for each in (first, *following) if each in self._progress.window.altered]
            )
            raise

    async def take_replicas_away(self) -> None:
        await self._put_back([each for each in self._progress.window.altered if each.before])

    async def clear_leftover_notes(self) -> None:
        """A cut can come after a Deployment was put back, and before its ReplicaSets lost our annotation.

        A colleague's window does not list that change any more, because the Deployment is not annotated.
        """
        for ref in self._progress.window.surged:
            if ref.kind != "Deployment":
                continue
            raw = await retry(partial(self._client.find, path(ref.kind, ref.namespace, ref.name)))
            if raw and not window_note(raw["metadata"]):
                await clear_revisions(self._client, ref, WINDOW_NOTE)

    async def uncordon(self, name: str) -> None:
        """This also takes the node's marks off, so that it is back in service in every way."""
        ours = [each for each in self._progress.window.altered if each.target == node_ref(name)]
        await self._put_back(ours[::-1])

    async def put_nodes_back(self) -> None:
        await self._put_back([each for each in reversed(self._progress.window.altered) if not each.before])

    async def _alter(self, each: Alteration, values: dict[str, int]) -> None:
        window = self._progress.window
        was = ", ".join(f"{name} was {value}" for name, value in each.before.items())

        def build(fresh: Json) -> Json:
            is_untouched = each.before.items() <= fresh["spec"].items()
            may_be_our_doing = _is_as_we_know_it(each, fresh) and (_is_ours(fresh, window) or not values)
            if _is_another_windows(fresh, window) or not (is_untouched or may_be_our_doing):
                raise Outdated(f"someone has just changed {each.target.full_name}, so no replica was added")
            return _patch(values, f"{was} before {signature(window)}")

        def is_applied(raw: Json) -> bool:
            return _is_ours(raw, window) and values.items() <= raw["spec"].items()

        await patch_afresh(self._client, each.target, each.uid, build, is_applied)

    async def _put_back(self, alterations: list[Alteration]) -> None:
        """A value that someone else has changed since is left as it is."""
        for each in alterations:
            if each.mark:
                is_back = await self._put_back_mark(each, each.mark)
            elif each.is_cordon:
                is_back = await self._put_back_node(each)
            else:
                is_back = await self._put_back_values(each)
            window = self._progress.window
            self._progress.save(
                altered=tuple(other for other in window.altered if other != each),
                overtaken=window.overtaken if is_back else (*window.overtaken, each.target),
            )

    async def _put_back_mark(self, each: Alteration, mark: NodeMark) -> bool:
        """Returns False if the mark stays, because another window has the node by now."""
        raw = await retry(partial(read_altered, self._client, each))
        if raw is None or _value_of(mark, raw) != _MARKED:
            return True
        if _is_another_windows(raw, self._progress.window):
            return False
        url, patch = path("Node", None, each.target.name), _mark_patch(mark, each.mark_was)
        await patch_values(self._client, url, patch, lambda fresh: _value_of(mark, fresh) != _MARKED)
        return True

    async def _put_back_node(self, each: Alteration) -> bool:
        """Returns False if the node stays cordoned, because the cordon is someone else's by now."""
        raw = await retry(partial(read_altered, self._client, each))
        if raw and _is_ours(raw, self._progress.window):
            await set_cordon(self._client, self._changed_nodes, each.target.name, False, "")
            return True
        await self._changed_nodes.remove(each.target.name, NodeChange.CORDONED)
        return not (raw and raw["spec"].get("unschedulable"))

    async def _put_back_values(self, each: Alteration) -> bool:
        """Returns False if some value stays as it is, because someone else has set it."""

        def build(fresh: Json) -> Json:
            if _is_another_windows(fresh, self._progress.window):
                raise Outdated(f"another window has changed {each.target.full_name}")
            ours = {
                name: old for name, old in each.before.items() if fresh["spec"].get(name) == each.after[name]
            }
            return _patch(ours, None)

        def is_applied(raw: Json) -> bool:
            return not window_note(raw["metadata"]) and not build(raw)["spec"]

        with suppress(Outdated):
            raw = await patch_afresh(self._client, each.target, each.uid, build, is_applied)
            if each.target.kind == "Deployment":
                await clear_revisions(self._client, each.target, WINDOW_NOTE)
            return _is_as_we_know_it(each, raw)
        return await read_altered(self._client, each) is None


async def read_altered(client: Client, each: Alteration) -> Json | None:
    """Returns None if the object has been deleted, even if another now has its name."""
    raw = await client.find(path(each.target.kind_key, each.target.namespace or None, each.target.name))
    return raw if raw and raw["metadata"]["uid"] == each.uid else None


def _patch(spec: dict[str, int], note: str | None) -> Json:
    return {"metadata": {"annotations": {WINDOW_NOTE: note}}, "spec": spec}


def _mark_patch(mark: NodeMark, value: str | None) -> Json:
    return {"metadata": {"labels" if mark.is_label else "annotations": {str(mark): value}}}


def _value_of(mark: NodeMark, node: Json) -> str | None:
    marks: dict[str, str] = node["metadata"].get("labels" if mark.is_label else "annotations") or {}
    return marks.get(mark)


def _is_ours(raw: Json, window: Window) -> bool:
    return is_signed_by(window_note(raw["metadata"]), window)


def _is_another_windows(raw: Json, window: Window) -> bool:
    return window_note(raw["metadata"]) != "" and not _is_ours(raw, window)


def _is_as_we_know_it(each: Alteration, raw: Json) -> bool:
    return all(raw["spec"].get(name) in (value, each.after[name]) for name, value in each.before.items())
