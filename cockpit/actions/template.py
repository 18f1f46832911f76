"""Changes to a workload's Pod template: set image, undo and restart. Each ends as kubectl's would."""

import difflib
import time
from collections.abc import Awaitable, Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass

import yaml

from cockpit.actions.plan import Emit, Outdated, Plan, kubectl, patch_once
from cockpit.kube import decode
from cockpit.kube.access import require_access
from cockpit.kube.client import ApiError, Client, Json
from cockpit.kube.discovery import built_in, require
from cockpit.kube.paths import path
from cockpit.model.errors import BadInput, Refused, unknown
from cockpit.model.text import clean, clean_lines, listing, utc
from cockpit.model.workload import CHANGE_CAUSE, ROLLING_KINDS, Ref, Workload, revision_kind

# An undo keeps these of the Deployment's own annotations and takes all others from the revision.
_OWN_ANNOTATIONS = (
    decode.LAST_APPLIED,
    "deprecated.deployment.rollback.to",
    *(
        f"deployment.kubernetes.io/{key}"
        for key in ("revision", "revision-history", "desired-replicas", "max-replicas")
    ),
)
_CONFLICT_TRIES = 8


@dataclass(frozen=True)
class _Subject:
    client: Client
    raw: Json
    workload: Workload

    @classmethod
    async def read(
        cls, client: Client, ref: Ref, verb: str, kinds: tuple[str, ...] = ROLLING_KINDS
    ) -> "_Subject":
        if not built_in(ref) or ref.kind not in kinds:
            raise BadInput(f"cannot {verb} a {ref.kind}; that works for a {', '.join(kinds)}")
        raw = await require(client, ref.kind, ref.namespace, ref.name)
        await require_access(client, "patch", ref)
        return cls(client, raw, decode.workload(ref.kind, raw))

    @property
    def name(self) -> str:
        return f"{self.workload.kind} {self.workload.namespace}/{self.workload.name}"

    def command(self, *words: str) -> str:
        return kubectl(self.client, self.workload.namespace, *words)

    def refuse_if_paused(self) -> None:
        if self.workload.paused:
            resume = self.command("rollout", "resume", str(self.workload.ref))
            raise Refused(f"{self.name} is paused, so nothing would roll. Resume it first: {resume}")

    def warnings(self) -> tuple[str, ...]:
        workload, owner = self.workload, self.workload.owner
        managers = (*workload.managers, *([f"{owner.kind} {owner.name}"] if owner else []))
        signs = {
            "It is paused: nothing rolls until it is resumed.": workload.paused,
            "A ReplicaSet does not replace running Pods; only new ones get this.": workload.kind
            == "ReplicaSet",
            "Its strategy is OnDelete: Pods change only when you delete them.": workload.strategy
            == "OnDelete",
            "Its strategy is Recreate: every Pod stops before a new one starts.": workload.strategy
            == "Recreate",
            f"Managed by {listing(managers, 5)}, which may revert this.": bool(managers),
        }
        return tuple(text for text, applies in signs.items() if applies)

    def patcher(
        self, style: str, build: Callable[[Json], object], outcome: str
    ) -> Callable[[Emit], Awaitable[str]]:
        """Patches the object only while it is still the one that was previewed."""
        seen, url = self.workload, path(self.workload.kind, self.workload.namespace, self.workload.name)

        def changed(raw: Json) -> bool:
            return decode.digest(decode.raw_template(raw)) != seen.template.digest

        async def run(_: Emit) -> str:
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
                    return outcome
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
    subject = await _Subject.read(client, ref, "set the image of", (*ROLLING_KINDS, "ReplicaSet"))
    wanted = _wanted_images(subject.workload, images)
    moving = [c for c in subject.workload.template.spec.containers if wanted.get(c.name, c.image) != c.image]
    pairs = [f"{container.name}={wanted[container.name]}" for container in moving]
    label = f"set image {' '.join(pairs) or images}"
    if not moving:
        return Plan(label, subject.name, (f"It already runs {images}; nothing to change.",), "", None)
    lists: dict[str, list[Json]] = {}
    for container in moving:
        entry = {"name": container.name, "image": wanted[container.name]}
        lists.setdefault("containers" if container.role == "app" else "initContainers", []).append(entry)
    return Plan(
        label,
        subject.name,
        (*(f"{c.name}: {c.image} → {wanted[c.name]}" for c in moving), f'Change-cause: "{label}"'),
        subject.command("set", "image", str(ref), *pairs),
        subject.patcher("strategic", lambda _: _with_cause({"spec": lists}, label), "image updated"),
        subject.warnings(),
    )


async def restart(client: Client, ref: Ref) -> Plan:
    subject = await _Subject.read(client, ref, "restart")
    subject.refuse_if_paused()

    def build(fresh: Json) -> Json:
        key, now = "kubectl.kubernetes.io/restartedAt", utc(time.time())
        if decode.raw_template(fresh)["metadata"].get("annotations", {}).get(key) == now:
            raise Refused(f"{subject.name} was restarted within this very second")
        return _with_cause({"metadata": {"annotations": {key: now}}}, "restart")

    return Plan(
        "restart",
        subject.name,
        (
            f"Replaces its {subject.workload.replicas} Pods with new ones of the same image, "
            "as a new revision.",
        ),
        subject.command("rollout", "restart", str(ref)),
        subject.patcher("strategic", build, "restarted"),
        subject.warnings(),
    )


async def undo(
    client: Client, ref: Ref, to_revision: int = 0, failed: Mapping[str, str] | None = None
) -> Plan:
    """`failed` maps the digests of templates that were seen failing to how they failed."""
    subject = await _Subject.read(client, ref, "undo")
    workload, kind = subject.workload, revision_kind(ref.kind)
    subject.refuse_if_paused()
    listed = await client.list(path(kind, ref.namespace), labelSelector=str(workload.selector))
    records = ((decode.workload(kind, raw), raw) for raw in listed)
    history = {r.revision: (r, raw) for r, raw in records if r.owner and r.owner.uid == workload.uid}
    if not to_revision and len(history) < 2:
        raise Refused(f"{subject.name} has no earlier revision to go back to")
    number = to_revision or sorted(history)[-2]
    if number not in history:
        raise BadInput(
            f"{subject.name} has no revision {number}; there is: {', '.join(map(str, sorted(history)))}"
        )
    (record, raw), label = history[number], f"undo to revision {number}"
    if record.template.digest == workload.template.digest:
        return Plan(
            label, subject.name, (f"Revision {number} is the current template; nothing to change.",), "", None
        )

    def build(fresh: Json) -> object:
        if kind == "ControllerRevision":
            return raw["data"]
        own, theirs = (source["metadata"].get("annotations") or {} for source in (fresh, raw))
        annotations = {key: value for key, value in own.items() if key in _OWN_ANNOTATIONS}
        annotations |= {key: value for key, value in theirs.items() if key not in _OWN_ANNOTATIONS}
        return [
            {"op": "replace", "path": "/spec/template", "value": decode.raw_template(raw)},
            {"op": "add", "path": "/metadata/annotations", "value": annotations},
        ]

    failure = (failed or {}).get(record.template.digest) or await _reported_failure(client, record)
    return Plan(
        label,
        subject.name,
        (
            f"{workload.template.spec.images} → {record.template.spec.images}, with the whole template.",
            f"Revision {number} comes back as revision {max(history) + 1}.",
        ),
        subject.command("rollout", "undo", str(ref), f"--to-revision={number}"),
        subject.patcher(
            "json" if kind == "ReplicaSet" else "strategic", build, f"rolled back to revision {number}"
        ),
        ((f"Revision {number} was seen failing: {failure}.",) if failure else ()) + subject.warnings(),
        _diff(subject.raw, raw),
    )


async def _reported_failure(client: Client, revision: Workload) -> str:
    """What kubelets said of a ReplicaSet's Pods. Events outlive the Pods, so a later command can tell."""
    if revision.kind != "ReplicaSet":  # only its Pods are named after their revision
        return ""
    with suppress(ApiError):
        about_pods = "type=Warning,involvedObject.kind=Pod"
        for event in await client.list(path("Event", revision.namespace), fieldSelector=about_pods):
            made_by = event["involvedObject"].get("name", "").rpartition("-")[0]
            if made_by == revision.name and event.get("reason") in ("Failed", "BackOff"):
                return clean(event.get("message"), 200).rstrip(".")
    return ""


def _diff(before: Json, after: Json) -> tuple[str, ...]:
    old, new = (clean_lines(yaml.safe_dump(decode.raw_template(raw))) for raw in (before, after))
    lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]
    return tuple("  …" if line.startswith("@@") else line for line in lines)
