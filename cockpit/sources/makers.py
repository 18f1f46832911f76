"""Reads the owners that would replace evicted Pods, and asks the server whether it would admit their Pods."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from functools import partial

from cockpit.decode.makers import pod_maker, template_of
from cockpit.decode.needs import needs_of
from cockpit.kinds import kind_of
from cockpit.kube.access import require_access
from cockpit.kube.client import Client
from cockpit.kube.paths import RESOURCES, path
from cockpit.kube.retry import BUSY, retry
from cockpit.model.cluster import Unread
from cockpit.model.errors import ApiError, NotAllowed
from cockpit.model.makers import DryRun, PodMaker
from cockpit.model.pod import Owner
from cockpit.model.record import Json
from cockpit.model.workload import Ref, Template
from cockpit.sources.reader import KindReader, is_worth_repeating
from cockpit.system.tasks import a_few_at_a_time

OVER_QUOTA = ": exceeded quota: "  # The server gives no other sign of this cause.
MOST_READ_SINGLY = 100  # For more owners of one kind, a list of the whole kind is quicker.


class MakerReader:
    """Reads owners with few requests. Each needs its own dry run, as a webhook may tell them apart."""

    def __init__(self, client: Client, owners: dict[Owner, str]) -> None:
        """`owners` gives the namespace of each owner."""
        self._client, self._namespaces = client, owners
        self._not_yet_found = {owner.uid: owner for owner in owners}
        self._may_create_in: set[str] = set()
        self._dry_runs: list[tuple[Owner, Json]] = []
        self.makers: dict[str, PodMaker] = {}  # The key is the owner's uid.
        self.unread: dict[str, Unread] = {}

    async def read(self) -> None:
        self._may_create_in = await namespaces_allowing(self._client, self._namespaces.values())
        by_kind = defaultdict(list)
        for owner, namespace in self._namespaces.items():
            by_kind[kind_of(owner).key].append(namespace)
        for kind, namespaces in by_kind.items():
            if len(namespaces) > MOST_READ_SINGLY:
                only_namespace = namespaces[0] if len(set(namespaces)) == 1 else None
                await KindReader(self._client, kind, only_namespace, decode=self._take).list()
        # A list may be refused or partial, so only a request by name proves that an owner is gone.
        await a_few_at_a_time(
            list(self._not_yet_found.values()), self._read_singly, "Reading the Pods' owners"
        )
        await a_few_at_a_time(self._dry_runs, self._send, "Trying a new Pod of each owner as a dry run")

    def _take(self, raw: Json) -> None:
        owner = self._not_yet_found.pop(raw["metadata"]["uid"], None)
        if owner and (maker := pod_maker(owner, raw)):
            is_resident = kind_of(owner).one_pod_per_node
            self.makers[owner.uid] = replace(maker, needs=needs_of(raw), is_resident=is_resident)
            if maker.makes_pods and not is_resident and self._namespaces[owner] in self._may_create_in:
                self._dry_runs.append((owner, raw["spec"]["template"]))

    async def _read_singly(self, owner: Owner) -> None:
        kind, namespace = kind_of(owner), self._namespaces[owner]
        attempt = partial(self._client.find, path(kind.key, namespace, owner.name))
        try:
            raw = await retry(attempt, is_worth_repeating, seconds=0)
        except ApiError as error:
            if error.code != 403:
                raise
            self.unread[kind.key] = Unread(RESOURCES[kind.key][1], namespace, error.not_in_files)
            return
        if raw and raw["metadata"]["uid"] == owner.uid:
            self._take(raw)
        elif not kind.is_custom:  # An operator's object may exist in another API version.
            self.makers[owner.uid] = PodMaker(owner.uid, Template(), makes_pods=False)

    async def _send(self, question: tuple[Owner, Json]) -> None:
        owner, template = question
        maker, namespace = self.makers[owner.uid], self._namespaces[owner]
        self.makers[owner.uid] = await dry_run(self._client, maker, owner, namespace, template)


async def namespaces_allowing(client: Client, namespaces: Iterable[str], subresource: str = "") -> set[str]:
    """Returns the namespaces in which the user may create Pods, or this subresource of them."""

    async def is_allowed(namespace: str) -> bool:
        try:
            await require_access(client, "create", Ref("Pod", namespace, "", "v1"), subresource)
        except NotAllowed:
            return False
        return True

    names = sorted(set(namespaces))
    answers = await a_few_at_a_time(names, is_allowed, "Checking your rights in each namespace")
    return {name for name, allowed in zip(names, answers, strict=True) if allowed}


async def dry_run(client: Client, maker: PodMaker, owner: Owner, namespace: str, template: Json) -> PodMaker:
    """Sends the Pod as its owner would, through all of admission. The server stores nothing."""
    given = template.get("metadata") or {}
    reference = {"apiVersion": owner.api_version, "kind": owner.kind, "name": owner.name, "uid": owner.uid}
    metadata = {
        "generateName": f"{owner.name}-",
        "labels": given.get("labels"),
        "annotations": given.get("annotations"),
        "ownerReferences": [reference | {"controller": True}],
    }
    volumes = [v for v in template["spec"].get("volumes") or [] if v["name"] not in maker.claim_templates]
    volumes += [
        {"name": name, "persistentVolumeClaim": {"claimName": name}} for name in maker.claim_templates
    ]
    body = {"metadata": metadata, "spec": template["spec"] | {"volumes": volumes}}
    attempt = partial(client.create, path("Pod", namespace), body, dryRun="All")
    try:
        admitted = template_of(await retry(attempt, is_worth_repeating, seconds=0))
    except ApiError as error:
        if error.code == 401:
            raise
        if error.code in BUSY:  # A busy server has said nothing about the Pod.
            return maker
        if error.code == 403 and OVER_QUOTA in str(error):
            return replace(maker, dry_run=DryRun.ONLY_OVER_QUOTA)
        return replace(maker, dry_run=DryRun.REFUSED, refusal=str(error))
    spec = replace(admitted.spec, claims=maker.template.spec.claims)
    return replace(maker, template=replace(admitted, spec=spec), dry_run=DryRun.ACCEPTED)
