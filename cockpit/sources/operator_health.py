"""Reads from an operator's own objects whether it calls itself healthy."""

from collections.abc import Iterable

from cockpit.analysis.disruption.operator_health import (
    HealthQuestion,
    Unhealthy,
    by_blocking_budgets,
    by_role_labels,
)
from cockpit.analysis.disruption.operators import HealthSign
from cockpit.decode.fields import conditions
from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path
from cockpit.model.cluster import Cluster
from cockpit.model.errors import ApiError, BadInput
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.system.tasks import together

_HEALTHY_PHASE = "Cluster in healthy state"


async def unhealthy_operators(
    client: Client, cluster: Cluster, questions: Iterable[HealthQuestion]
) -> list[Unhealthy]:
    answers = await together(_answer(client, cluster, question) for question in questions)
    return [answer for answer in answers if answer]


async def _answer(client: Client, cluster: Cluster, question: HealthQuestion) -> Unhealthy | None:
    if question.sign is HealthSign.ROLE_LABELS:
        return by_role_labels(cluster, question)
    if question.sign is HealthSign.BLOCKING_BUDGETS:
        return by_blocking_budgets(cluster, question)
    try:
        raw = await client.find(await object_path(client, question.subject))
    except BadInput:  # The cluster does not serve the kind.
        raw = None
    except ApiError as error:
        if error.code != 403:
            raise
        raw = None
    if raw is None:
        return Unhealthy(question, is_unread=True)
    found = _COMPLAINTS[question.sign](raw)
    return Unhealthy(question, clean(found, 200)) if found else None


def _of_postgres(raw: Json) -> str:
    status, wanted = raw.get("status") or {}, (raw.get("spec") or {}).get("instances")
    if status.get("phase") != _HEALTHY_PHASE:
        return str(status.get("phase") or "it has no phase")
    if status.get("currentPrimary") != status.get("targetPrimary"):
        return f"targetPrimary is {status.get('targetPrimary')}"
    return (
        "" if status.get("readyInstances") == wanted else f"readyInstances is {status.get('readyInstances')}"
    )


def _of_volumes(listed: Json) -> str:
    """A volume that is detached has no robustness to tell."""
    for volume in listed.get("items") or []:
        status = volume.get("status") or {}
        if status.get("state") != "detached" and status.get("robustness") != "healthy":
            return f"volume {volume['metadata']['name']} is {status.get('robustness') or 'unknown'}"
    return ""


def _of_health_colour(raw: Json) -> str:
    colour = (raw.get("status") or {}).get("health") or "unknown"
    return "" if colour == "green" else f"its health is {colour}"


def _of_ready_condition(raw: Json) -> str:
    """An object that has no Ready condition tells its health only by opening its budget."""
    ready = conditions(raw).get("Ready")
    if ready is None or ready.get("status") == "True":
        return ""
    return str(ready.get("message") or ready.get("reason") or "its Ready condition is not True")


_COMPLAINTS = {
    HealthSign.POSTGRES_STATUS: _of_postgres,
    HealthSign.VOLUME_ROBUSTNESS: _of_volumes,
    HealthSign.HEALTH_COLOUR: _of_health_colour,
    HealthSign.READY_CONDITION: _of_ready_condition,
}
