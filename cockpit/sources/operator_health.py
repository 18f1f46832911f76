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
from cockpit.kube.retry import is_temporary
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
        if is_temporary(error):  # The operator's own conversion webhook may be down.
            return Unhealthy(question, f"its status cannot be read ({clean(error, 200)})")
        if error.code != 403:
            raise
        return Unhealthy(question, "you may not read its status", is_unread=True)
    if raw is None:
        return Unhealthy(question, "the cluster has no such object", is_unread=True)
    try:
        found = _COMPLAINTS[question.sign](raw)
    except (AttributeError, KeyError, TypeError):  # A custom resource's status may have any shape.
        return Unhealthy(question, "its status has an unknown form", is_unread=True)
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
    found = conditions(raw)
    if "Ready" in found and found["Ready"].get("status") != "True":
        return _reason(found["Ready"]) or "its Ready condition is not True"
    # Strimzi takes the Ready condition away, and puts this one in its place.
    if "NotReady" in found and found["NotReady"].get("status") == "True":
        return _reason(found["NotReady"]) or "it has the condition NotReady"
    return ""


def _reason(condition: Json) -> str:
    return str(condition.get("message") or condition.get("reason") or "")


_COMPLAINTS = {
    HealthSign.POSTGRES_STATUS: _of_postgres,
    HealthSign.VOLUME_ROBUSTNESS: _of_volumes,
    HealthSign.HEALTH_COLOUR: _of_health_colour,
    HealthSign.READY_CONDITION: _of_ready_condition,
}
