"""Changes to a workload's Pod template: set image, undo and restart. Each ends as kubectl's would."""

import difflib
import time
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import yaml

from cockpit.actions.plan import Emit, Perform, Plan, kubectl, patch_once
from cockpit.decode.by_kind import DECODERS
from cockpit.decode.fields import digest
from cockpit.decode.workloads import workload as decode_workload
from cockpit.kinds import KINDS, kind_of
from cockpit.kinds.base import pod_template
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import require
from cockpit.kube.paths import path
from cockpit.model.action import Action, Verb
from cockpit.model.errors import ApiError, BadInput, Outdated, Refused, unknown
from cockpit.model.history import StuckCause
from cockpit.model.record import Json
from cockpit.model.text import clean, clean_lines, utc
from cockpit.model.workload import CHANGE_CAUSE, Ref, Workload
from cockpit.present.words import previews

_CONFLICT_TRIES = 8


@dataclass(frozen=True)
class _Subject:
    client: Client
    raw: Json
    workload: Workload

    @classmethod
    async def read(cls, client: Client, ref: Ref, verb: Verb, doing: str) -> "_Subject":
        if verb not in kind_of(ref).verbs:
            able = ", ".join(kind.name for kind in KINDS.values() if verb in kind.verbs)
            raise BadInput(f"cannot {doing} a {ref.kind}; that works for a {able}")
        raw = await require(client, ref.kind, ref.namespace, ref.name)
        await require_access(client, "patch", ref)
        return cls(client, raw, decode_workload(ref.kind, raw))

    @property
    def name(self) -> str:
        return self.workload.ref.full_name

    def command(self, *words: str) -> str:
        return kubectl(self.client, self.workload.namespace, *words)

    def refuse_if_paused(self) -> None:
        if self.workload.paused:
            resume = self.command("rollout", "resume", str(self.workload.ref))
            raise Refused(f"{self.name} is paused, so nothing would roll. Resume it first: {resume}")

    def patcher(self, style: str, build: Callable[[Json], object]) -> Perform:
        """Patches the object only while it is still the one that was previewed."""
        seen, url = self.workload, path(self.workload.kind, self.workload.namespace, self.workload.name)

        def changed(raw: Json) -> bool:
            return digest(pod_template(raw)) != seen.template.digest

        async def run(_: Emit) -> None:
            for _attempt in range(_CONFLICT_TRIES):
                fresh = await self.client.find(url)
                if fresh is None or fresh["metadata"]["uid"] != seen.uid:
                    raise Outdated(
                        f"{self.name} was deleted or replaced since the preview; nothing was changed"
                    )
                if changed(fresh):
                    raise Outdated(
                        f"the Pod template of {self.name} changed since the preview; nothing was changed"
                    )
                try:
                    await patch_once(self.client, url, _pinned(build(fresh), fresh), style, changed)
                    return
                except ApiError as error:
                    if error.code != 409:
                        raise
            raise Refused(f"{self.name} keeps changing; nothing was changed")

        return run


def _pinned(patch: object, fresh: Json) -> object:
    version = fresh["metadata"]["resourceVersion"]
    if isinstance(patch, dict):
        return {**patch, "metadata": {**patch.get("metadata", {}), "resourceVersion": version}}
    assert isinstance(patch, list)
    return [{"op": "replace", "path": "/metadata/resourceVersion", "value": version}, *patch]


def _with_cause(template: Json, cause: str) -> Json:
    # In one patch: sent apart, the cause would land on the old revision or be inherited from it.
    return {"metadata": {"annotations": {CHANGE_CAUSE: cause}}, "spec": {"template": template}}


def _wanted_images(workload: Workload, text: str) -> dict[str, str]:
    spec, wanted = workload.template.spec, {}
    names = [container.name for container in spec.containers]
    for word in text.split() or [""]:
        name, _, image = word.rpartition("=")
        if not image or not image.isprintable():
            raise BadInput("give an image, like demo:1.6.1 or CONTAINER=demo:1.6.1")
        if not name and (len(spec.apps) > 1 or len(text.split()) > 1):
            raise BadInput(f"say which container, as CONTAINER=IMAGE; there is: {', '.join(names)}")
        if name not in ("", "*", *names):
            raise unknown("container", name, names, str(workload.ref))
        wanted.update(dict.fromkeys(names if name == "*" else [name or spec.apps[0].name], image))
    return wanted


async def set_image(client: Client, ref: Ref, images: str) -> Plan:
    subject = await _Subject.read(client, ref, Verb.SET_IMAGE, "set the image of")
    wanted = _wanted_images(subject.workload, images)
    containers = subject.workload.template.spec.containers
    moves = [(c, wanted[c.name]) for c in containers if wanted.get(c.name, c.image) != c.image]
    preview = previews.set_image(subject.workload, images, moves)
    if not moves:
        return Plan.of(preview, Action(Verb.SET_IMAGE), None)
    lists: dict[str, list[Json]] = {}
    for container, image in moves:
        entry = {"name": container.name, "image": image}
        lists.setdefault("containers" if container.role == "app" else "initContainers", []).append(entry)
    run = subject.patcher("strategic", lambda _: _with_cause({"spec": lists}, preview.label))
    command = subject.command("set", "image", str(ref), *(f"{c.name}={image}" for c, image in moves))
    return Plan.of(preview, Action(Verb.SET_IMAGE), run, command=command)


async def restart(client: Client, ref: Ref) -> Plan:
    subject = await _Subject.read(client, ref, Verb.RESTART, "restart")
    subject.refuse_if_paused()

    def build(fresh: Json) -> Json:
        key, now = "kubectl.kubernetes.io/restartedAt", utc(time.time())
        if pod_template(fresh)["metadata"].get("annotations", {}).get(key) == now:
            raise Refused(f"{subject.name} was restarted within this very second")
        return _with_cause({"metadata": {"annotations": {key: now}}}, "restart")

    run, command = subject.patcher("strategic", build), subject.command("rollout", "restart", str(ref))
    return Plan.of(previews.restart(subject.workload), Action(Verb.RESTART), run, command=command)


async def undo(
    client: Client, ref: Ref, to_revision: int = 0, failed: Mapping[str, StuckCause] | None = None
) -> Plan:
    """`failed` maps the digests of templates that were seen failing to how they failed."""
    subject = await _Subject.read(client, ref, Verb.UNDO, "undo")
    workload, kind = subject.workload, kind_of(ref)
    subject.refuse_if_paused()
    listed = await client.list(path(kind.revision_kind, ref.namespace), labelSelector=str(workload.selector))
    records = ((DECODERS[kind.revision_kind](raw), raw) for raw in listed)
    history = {r.revision: (r, raw) for r, raw in records if r.owner and r.owner.uid == workload.uid}
    if not to_revision and len(history) < 2:
        raise Refused(f"{subject.name} has no earlier revision to go back to")
    number = to_revision or sorted(history)[-2]
    if number not in history:
        raise BadInput(
            f"{subject.name} has no revision {number}; there is: {', '.join(map(str, sorted(history)))}"
        )
    record, raw = history[number]
    if record.template.digest == workload.template.digest:
        return Plan.of(previews.undo(workload, record, number, ""), Action(Verb.UNDO), None)
    failure = (failed or {}).get(record.template.digest) or await _reported_failure(client, record)
    return Plan.of(
        previews.undo(workload, record, max(history) + 1, failure),
        Action(Verb.UNDO),
        subject.patcher(kind.undo_patch_style, lambda fresh: kind.undo_patch(fresh, raw)),
        command=subject.command("rollout", "undo", str(ref), f"--to-revision={number}"),
        diff=_diff(subject.raw, raw),
    )


async def _reported_failure(client: Client, revision: Workload) -> str:
    """What kubelets said of a ReplicaSet's Pods. Events outlive the Pods, so a later command can tell."""
    if revision.kind not in KINDS:  # only a revision that makes Pods names them
        return ""
    with suppress(ApiError):
        about_pods = "type=Warning,involvedObject.kind=Pod"
        for event in await client.list(path("Event", revision.namespace), fieldSelector=about_pods):
            made_by = event["involvedObject"].get("name", "").rpartition("-")[0]
            if made_by == revision.name and event.get("reason") in ("Failed", "BackOff"):
                return clean(event.get("message"), 200).rstrip(".")
    return ""


def _diff(before: Json, after: Json) -> tuple[str, ...]:
    old, new = (clean_lines(yaml.safe_dump(pod_template(raw))) for raw in (before, after))
    lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]
    return tuple("  …" if line.startswith("@@") else line for line in lines)
