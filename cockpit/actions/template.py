"""Changes to a workload's Pod template: set image, undo, restart, pause. Each ends as kubectl's would."""

import difflib
import json
import time
from collections.abc import Callable, Iterable, Mapping
from copy import deepcopy
from dataclasses import dataclass, replace

import yaml

from cockpit.actions import stuck_pods
from cockpit.actions.past_failures import reported_failure, was_rolled_back
from cockpit.actions.plan import Emit, NewTemplate, Perform, Plan, kubectl
from cockpit.decode.by_kind import DECODERS
from cockpit.decode.fields import digest
from cockpit.decode.managers import FieldPath, differences, setters
from cockpit.decode.workloads import workload as decode_workload
from cockpit.journal.events import Wrote
from cockpit.kinds import KINDS, kind_of
from cockpit.kinds.base import pod_template
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.discovery import require
from cockpit.kube.paths import path
from cockpit.kube.retry import PATIENCE
from cockpit.kube.writes import IsApplied, patch_afresh
from cockpit.model.action import Action, Verb
from cockpit.model.errors import BadInput, Outdated, Refused, unknown
from cockpit.model.history import Change, StuckCause
from cockpit.model.image import require_valid
from cockpit.model.record import Json
from cockpit.model.text import clean_lines, listing, utc
from cockpit.model.workload import CHANGE_CAUSE, OWN_MANAGER, Ref, Workload, Writer
from cockpit.present.preview import Preview
from cockpit.present.words import previews

_TEMPLATE = ("spec", "template")
_RESTARTED_AT = "kubectl.kubernetes.io/restartedAt"


@dataclass(frozen=True)
class _Subject:
    client: Client
    raw: Json
    workload: Workload

    @classmethod
    async def read(cls, client: Client, ref: Ref, verb: Verb, doing: str) -> "_Subject":
        if verb not in kind_of(ref).verbs:
            able = listing((kind.name for kind in KINDS.values() if verb in kind.verbs), None, "or")
            raise BadInput(f"cannot {doing} a {ref.kind}; that works for a {able}")
        raw = await require(client, ref.kind_key, ref.namespace, ref.name)
        workload = decode_workload(ref.kind_key, raw)
        if source := workload.template_from:
            raise BadInput(f"{ref} takes its Pod template from {source}; change that one")
        await require_access(client, "patch", ref)
        return cls(client, raw, workload)

    @property
    def name(self) -> str:
        return self.workload.ref.full_name

    def command(self, *words: str) -> str:
        return kubectl(self.client, self.workload.namespace, *words)

    def refuse_if_paused(self) -> None:
        if self.workload.paused:
            resume = self.command("rollout", "resume", str(self.workload.ref))
            raise Refused(f"{self.name} is paused, so nothing would roll. Resume it first: {resume}")

    def setters(self, fields: Iterable[FieldPath]) -> tuple[str, ...]:
        return setters(self.raw["metadata"], list(fields))

    def unchanged(self, preview: Preview, verb: Verb) -> Plan:
        """Returns a plan with nothing to write. Its intent lets the rollout that is there be judged."""
        intent = NewTemplate(self.workload, self.raw, pod_template(self.raw))
        return Plan.of(preview, Action(verb), None, intent=intent)

    async def rolling_to(self, template: Json, plan: Plan, revision: Workload | None = None) -> Plan:
        """Warns of Pods that would hold it up. An undo to `revision` also offers to delete them."""
        pods = await stuck_pods.blocking_pods(self.client, self.workload, revision)
        offer = await stuck_pods.deletion(self.client, self.workload, pods, revision) if revision else None
        command = self.command("delete", "pod", *(pod.name for pod in pods))
        warnings = previews.blocking_warnings(pods, command, offer is not None)
        deleted = tuple(pod.name for pod in pods) if offer else ()
        intent = NewTemplate(self.workload, self.raw, template, deleted)
        return replace(plan, warnings=(*plan.warnings, *warnings), follow_up=offer, intent=intent)

    def _change(self, raw: Json, containers: tuple[str, ...], whole: bool) -> Change:
        """From the server's answer, since admission may have rewritten what we sent."""
        written = decode_workload(self.workload.kind_key, raw)
        return Change(
            written.uid,
            images={c.name: c.image for c in written.template.spec.containers if c.name in containers},
            template=written.template.digest if whole else "",
            replaced=self.workload.template.digest,
            writer=next(
                (w for w in written.template_writers if w.name == OWN_MANAGER),
                Writer(OWN_MANAGER, int(time.time() + self.client.clock_offset)),
            ),
            earlier_writers=written.template_writers,
            written=written.template.digest,
        )

    def patcher(
        self,
        style: str,
        build: Callable[[Json], Json | list[Json]],
        is_applied: IsApplied,
        containers: tuple[str, ...] = (),
        whole: bool = False,
        seconds: float = PATIENCE,
    ) -> Perform:
        """Changes the Pod template: the images of `containers`, or the `whole` of it."""

        async def run(emit: Emit) -> None:
            raw = await self.patch(style, build, is_applied, seconds)
            emit(Wrote(self._change(raw, containers, whole)))

        return run

    async def patch(
        self,
        style: str,
        build: Callable[[Json], Json | list[Json]],
        is_applied: IsApplied,
        seconds: float = PATIENCE,
    ) -> Json:
        """Patches the workload only while it has the Pod template that was previewed."""
        seen = self.workload

        def build_if_unchanged(fresh: Json) -> Json | list[Json]:
            if digest(pod_template(fresh)) != seen.template.digest:
                raise Outdated(
                    f"the Pod template of {self.name} changed since the preview; nothing was changed"
                )
            return build(fresh)

        return await patch_afresh(
            self.client, seen.ref, seen.uid, build_if_unchanged, is_applied, style, seconds
        )


def _has_template(template: Json) -> IsApplied:
    return lambda raw: pod_template(raw) == template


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
            raise BadInput(f"say which container, as CONTAINER=IMAGE. It has {listing(names, None)}")
        require_valid(image)
        if name not in ("", "*", *names):
            raise unknown("container", name, names, str(workload.ref))
        wanted.update(dict.fromkeys(names if name == "*" else [name or spec.apps[0].name], image))
    return wanted


async def set_image(client: Client, ref: Ref, images: str) -> Plan:
    subject = await _Subject.read(client, ref, Verb.SET_IMAGE, "set the image of")
    wanted = _wanted_images(subject.workload, images)
    containers = subject.workload.template.spec.containers
    moves = [(c, wanted[c.name]) for c in containers if wanted.get(c.name, c.image) != c.image]
    places = {c.name: "containers" if c.role == "app" else "initContainers" for c, _ in moves}
    fields = [(*_TEMPLATE, "spec", place, name, "image") for name, place in places.items()]
    preview = previews.set_image(subject.workload, images, moves, subject.setters(fields))
    if not moves:
        return subject.unchanged(preview, Verb.SET_IMAGE)
    template = deepcopy(pod_template(subject.raw))
    for name, place in places.items():
        next(each for each in template["spec"][place] if each["name"] == name)["image"] = wanted[name]
    is_applied = _has_template(template)
    if kind_of(ref).is_custom:
        steps = [_image_step(subject.raw, place, name, wanted[name]) for name, place in places.items()]
        run = subject.patcher(
            "json", lambda fresh: [*steps, _cause_step(fresh, preview.label)], is_applied, tuple(places)
        )
        command = subject.command(
            "patch", str(ref), "--type=json", "-p", json.dumps(steps, separators=(",", ":"))
        )
    else:
        lists: dict[str, list[Json]] = {}
        for name, place in places.items():
            lists.setdefault(place, []).append({"name": name, "image": wanted[name]})
        run = subject.patcher(
            "strategic", lambda _: _with_cause({"spec": lists}, preview.label), is_applied, tuple(places)
        )
        command = subject.command("set", "image", str(ref), *(f"{c.name}={image}" for c, image in moves))
    return await subject.rolling_to(template, Plan.of(preview, Action(Verb.SET_IMAGE), run, command=command))


def _image_step(raw: Json, place: str, name: str, image: str) -> Json:
    index = [container["name"] for container in raw["spec"]["template"]["spec"][place]].index(name)
    return {"op": "add", "path": f"/spec/template/spec/{place}/{index}/image", "value": image}


def _cause_step(fresh: Json, cause: str | None) -> Json:
    annotations = {**(fresh["metadata"].get("annotations") or {}), CHANGE_CAUSE: cause}
    if cause is None:
        del annotations[CHANGE_CAUSE]
    return {"op": "add", "path": "/metadata/annotations", "value": annotations}


async def restart(client: Client, ref: Ref) -> Plan:
    subject = await _Subject.read(client, ref, Verb.RESTART, "restart")
    subject.refuse_if_paused()

    times_sent: set[str] = set()

    def restarted_at(raw: Json) -> object:
        return pod_template(raw)["metadata"].get("annotations", {}).get(_RESTARTED_AT)

    def build(fresh: Json) -> Json:
        now = utc(time.time())
        if restarted_at(fresh) == now:
            raise Refused(f"{subject.name} was restarted within this very second")
        times_sent.add(now)
        return _with_cause({"metadata": {"annotations": {_RESTARTED_AT: now}}}, "restart")

    run = subject.patcher("strategic", build, lambda raw: restarted_at(raw) in times_sent)
    command = subject.command("rollout", "restart", str(ref))
    field = (*_TEMPLATE, "metadata", "annotations", _RESTARTED_AT)
    preview = previews.restart(subject.workload, subject.setters([field]))
    template = pod_template(subject.raw)
    template["metadata"]["annotations"] = {
        **template["metadata"].get("annotations", {}),
        _RESTARTED_AT: "next",
    }
    return await subject.rolling_to(template, Plan.of(preview, Action(Verb.RESTART), run, command=command))


async def set_paused(client: Client, ref: Ref, paused: bool) -> Plan:
    verb, word = (Verb.PAUSE, "pause") if paused else (Verb.RESUME, "resume")
    subject = await _Subject.read(client, ref, verb, word)
    preview = previews.pause(subject.workload, paused, subject.setters([("spec", "paused")]))
    if subject.workload.paused == paused:
        return Plan.of(preview, Action(verb), None)

    def is_applied(raw: Json) -> bool:
        return bool(raw["spec"].get("paused")) == paused

    async def run(_: Emit) -> None:
        await subject.patch("merge", lambda _: {"spec": {"paused": paused or None}}, is_applied)

    resumed = NewTemplate(replace(subject.workload, paused=False), subject.raw, pod_template(subject.raw))
    command = subject.command("rollout", word, str(ref))
    return Plan.of(preview, Action(verb), run, command=command, intent=None if paused else resumed)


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
        raise BadInput(f"{subject.name} has no revision {number}; it has {listing(sorted(history), None)}")
    record, raw = history[number]
    if record.template.digest == workload.template.digest:
        return subject.unchanged(previews.undo(workload, record, number), Verb.UNDO)
    rolled_back = was_rolled_back(record, [other for other, _ in history.values()])
    failure = (failed or {}).get(record.template.digest) or await reported_failure(
        client, record, rolled_back
    )
    rivals = subject.setters(differences(pod_template(subject.raw), pod_template(raw), _TEMPLATE))
    plan = Plan.of(
        previews.undo(workload, record, max(history) + 1, failure, rolled_back, rivals),
        Action(Verb.UNDO),
        subject.patcher(
            kind.undo_patch_style,
            lambda fresh: kind.undo_patch(fresh, raw),
            _has_template(pod_template(raw)),
            whole=True,
        ),
        command=subject.command("rollout", "undo", str(ref), f"--to-revision={number}"),
        diff=_diff(subject.raw, raw),
    )
    return await subject.rolling_to(pod_template(raw), plan, record)


async def put_back(client: Client, left: NewTemplate, ours: Change, seconds: float) -> Plan:
    """The guard's undo, which tries for `seconds` and refuses to overwrite any change but our own.

    It restores our own copy of the template, because the history may have dropped that revision.
    """
    before = left.workload
    subject = await _Subject.read(client, before.ref, Verb.UNDO, "undo")
    if (subject.workload.uid, subject.workload.template.digest) != (ours.uid, ours.written):
        raise Outdated(f"{subject.name} has been changed again")
    template, cause = (
        pod_template(left.raw),
        (left.raw["metadata"].get("annotations") or {}).get(CHANGE_CAUSE),
    )

    def build(fresh: Json) -> list[Json]:
        return [{"op": "replace", "path": "/spec/template", "value": template}, _cause_step(fresh, cause)]

    command = put_back_command(client, before)
    run = subject.patcher("json", build, _has_template(template), whole=True, seconds=seconds)
    return await subject.rolling_to(
        template, Plan.of(previews.put_back(before), Action(Verb.UNDO), run, command=command), before
    )


def put_back_command(client: Client, before: Workload) -> str:
    words = [f"--to-revision={before.revision}"] if before.revision else []
    return kubectl(client, before.namespace, "rollout", "undo", str(before.ref), *words)


def _diff(before: Json, after: Json) -> tuple[str, ...]:
    old, new = (clean_lines(yaml.safe_dump(pod_template(raw))) for raw in (before, after))
    lines = list(difflib.unified_diff(old, new, n=1, lineterm=""))[3:]
    return tuple("  …" if line.startswith("@@") else line for line in lines)
