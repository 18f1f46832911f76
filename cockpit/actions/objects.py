"""Apply, patch and delete of any namespaced object, for scenarios.

Labels, commands and errors are recorded, so they never quote a body: it can hold environment values.
"""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import replace
from functools import partial

from cockpit.actions.plan import Emit, Plan, kubectl
from cockpit.kube.client import Client
from cockpit.kube.discovery import locate, object_path
from cockpit.kube.paths import RESOURCES
from cockpit.kube.retry import retry
from cockpit.model.action import Action, Verb
from cockpit.model.errors import ApiError, BadInput, unknown
from cockpit.model.record import Json
from cockpit.model.workload import SHORT_KINDS, Ref, group_of
from cockpit.present.words.previews import object_write

_SHORT = {
    **SHORT_KINDS,
    "HorizontalPodAutoscaler": "hpa",
    "PodDisruptionBudget": "pdb",
    "Service": "svc",
    "Pod": "po",
    "ConfigMap": "cm",
}
_KINDS = {
    word: kind
    for kind, (_, plural) in RESOURCES.items()
    for word in (kind.lower(), plural, _SHORT.get(kind, plural))
    if kind != "PodMetrics" and "." not in kind  # An operator's kind is found among the manifests.
}
_FIELD_FAULT = re.compile(
    r'\b(spec|metadata|data)[\w.\[\]="-]*: (\w+ value|Forbidden|expected \w+|field not declared in schema)'
    r'|unknown field "[\w.\[\]]+"|admission webhook "[\w.-]+"'
)


def named(text: str, namespace: str, known: Sequence[Ref] = ()) -> Ref:
    """Reads KIND/NAME, where the kind is a built-in one or is among `known`."""
    word, _, name = text.lower().partition("/")
    word, _, group = word.partition(".")
    built_in = [
        Ref(k, namespace, name, RESOURCES[k][0].partition("/")[2]) for k in filter(None, [_KINDS.get(word)])
    ]
    brought = [replace(ref, name=name) for ref in known if ref.kind.lower() == word]
    for ref in brought + built_in:
        if group in ("", group_of(ref.api_version)):
            return ref
    raise unknown("kind", text.partition("/")[0], [*_KINDS, *(ref.kind.lower() for ref in known)])


async def require_namespaced(client: Client, ref: Ref) -> None:
    if not (await locate(client, ref.kind, ref.api_version))[2]:
        raise BadInput(f"a {ref.kind} belongs to the whole cluster, and a scenario keeps to one namespace")


def _without_values(error: ApiError) -> str:
    """The server quotes the values that it rejects, so only its field names and verdicts are kept."""
    if error.code in (401, 404) or re.search(r"is forbidden: User .* cannot \w+ resource", str(error)):
        return str(error)
    faults = "; ".join(found[0] for found in _FIELD_FAULT.finditer(str(error)))
    whole = "kubectl with --dry-run=server shows the whole message"
    return f"the server refused it ({error.code} {error.reason}) {faults[:300]}; {whole}"


def _plan(
    client: Client,
    verb: Verb,
    refs: Sequence[Ref],
    words: Sequence[str],
    write: Callable[[], Awaitable[object]],
) -> Plan:
    async def run(_: Emit) -> None:
        try:
            await write()
        except ApiError as error:
            error.args = (_without_values(error),)
            raise

    command = kubectl(client, refs[0].namespace, *words)
    return Plan.of(object_write(verb, refs), Action(verb), run, command=command)


def apply(client: Client, namespace: str, manifests: Sequence[Json], created: Callable[[Ref], None]) -> Plan:
    refs = [Ref.of(manifest, namespace) for manifest in manifests]

    async def write() -> None:
        for ref, manifest in zip(refs, manifests, strict=True):
            url = await object_path(client, ref)
            if await retry(partial(client.find, url)) is None:
                created(ref)  # told first, so that it is removed even if we are stopped in mid-request
            options = {"force": "true", "fieldManager": "cockpit-scenario", "fieldValidation": "Strict"}
            await retry(partial(client.patch, url, manifest, "apply", **options))

    return _plan(
        client, Verb.APPLY, refs, ["apply", "--server-side", "--force-conflicts", "-f", "FILE"], write
    )


def patch(client: Client, ref: Ref, body: object, style: str) -> Plan:
    async def write() -> None:
        await client.patch(await object_path(client, ref), body, style, fieldValidation="Strict")

    return _plan(
        client, Verb.PATCH, [ref], ["patch", str(ref), f"--type={style}", "--patch-file=FILE"], write
    )


def delete(client: Client, ref: Ref, orphan: bool = False) -> Plan:
    async def write() -> None:
        await client.delete(
            await object_path(client, ref), {"propagationPolicy": "Orphan" if orphan else "Background"}
        )

    flags = ["--cascade=orphan"] if orphan else []
    return _plan(client, Verb.DELETE, [ref], ["delete", str(ref), *flags], write)
