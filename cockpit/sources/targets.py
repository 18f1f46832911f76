"""Finds the workload that a TARGET on the command line names."""

import re

from cockpit.kinds import KINDS, is_revision, kind_of
from cockpit.kube.client import Client
from cockpit.kube.discovery import is_served, read_workload, require_namespace, search
from cockpit.kube.paths import RESOURCES, path
from cockpit.model.errors import ApiError, BadInput, unknown
from cockpit.model.record import Json
from cockpit.model.text import listing
from cockpit.model.workload import SHORT_KINDS, Ref, group_of
from cockpit.sources.reader import KindReader
from cockpit.system.tasks import together

_SPELLINGS = [
    (spelling, kind)
    for kind in KINDS.values()
    for spelling in (kind.name.lower(), kind.plural, SHORT_KINDS.get(kind.key, kind.plural))
]


async def workloads_in(client: Client, namespace: str) -> list[Ref]:
    """Returns the workloads that the user may see. If a refusal leaves none, it raises that refusal."""
    readers = [KindReader(client, kind, namespace) for kind in KINDS]
    lists = await together(reader.list() for reader in readers)
    found = [workload.ref for workloads in lists for workload in workloads if not is_revision(workload)]
    refusals = [reader.refusal for reader in readers if reader.unread and reader.refusal]
    if refusals and not found:
        raise refusals[0]
    return found


def _word_and_group(spelling: str) -> tuple[str, str]:
    """Splits a kind that is spelled as kind, kind.group or kind.version.group."""
    word, _, group = spelling.lower().partition(".")
    return word, re.sub(r"^v\d\w*\.", "", group)


async def spelled_ref(client: Client, spelling: str, namespace: str, name: str) -> Ref:
    """Returns the object that KIND/NAME would name. KIND may be spelled in any way that kubectl takes."""
    word, group = _word_and_group(spelling)
    for known, kind in _SPELLINGS:
        if word == known and group in ("", group_of(kind.api_version)):
            return Ref(kind.name, namespace, name, kind.api_version)

    def spelled(resource: Json) -> bool:
        return word in (resource["name"], resource["kind"].lower(), *resource.get("shortNames", ()))

    found = await search(client, group or None, spelled)
    if found is None:
        raise unknown("kind", word, (known for known, _ in _SPELLINGS), "this cluster")
    return Ref(found[1]["kind"], namespace, name, found[0])


async def resolve(client: Client, target: str, namespace: str | None = None) -> Ref:
    """Finds a TARGET such as web, deploy/web or deployment.apps/web. Its kind may be any that scales."""
    namespace = namespace or client.context.namespace
    spelling, slash, name = target.strip().rpartition("/")
    if not name:
        raise BadInput(f'"{target}" names no workload; write it like web or deploy/web')
    kinds, refusals = list(KINDS), {}
    if slash:
        ref = await spelled_ref(client, spelling, namespace, name)
        if not kind_of(ref).has_template:
            return await _require_scalable(client, ref)
        kinds = [ref.kind_key]
    for kind in kinds:
        try:
            if await client.find(path(kind, namespace, name)):
                return Ref(KINDS[kind].name, namespace, name, KINDS[kind].api_version)
        except ApiError as error:
            if error.code != 403:  # going on could pick a namesake of another kind
                raise
            if await is_served(client, kind):
                refusals[kind] = error
    await require_namespace(client, namespace)
    # An operator that is not installed refuses nothing.
    if refusals and all(kind in refusals or KINDS[kind].is_custom for kind in kinds):
        raise refusals[kinds[0]]
    unseen = listing(
        (RESOURCES[kind][1] for kind, error in refusals.items() if not error.not_in_files), None, "or"
    )
    where = f"namespace {namespace}" + (f" (you may not get {unseen})" if unseen else "")
    try:
        known = [str(ref) if slash else ref.name for ref in await workloads_in(client, namespace)]
    except ApiError:
        raise BadInput(f'there is no workload "{target}" in {where}') from None
    raise unknown("workload", target, known, where)


async def _require_scalable(client: Client, ref: Ref) -> Ref:
    if await read_workload(client, ref) is None:
        raise BadInput(f"{ref} does not exist in namespace {ref.namespace}, or is not of a kind that scales")
    return ref
