"""Posts the Events that a kubelet would post about one Pod."""

import secrets
from contextlib import suppress

from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab.clock import stamp
from cockpit.lab.waiting import LoggedTasks
from cockpit.model.errors import CockpitError
from cockpit.model.record import Json

_WARNINGS = ("Failed", "BackOff", "Unhealthy", "NotUnderstood", "FailedPostStartHook", "FailedPreStopHook")
_EVERY_REPEAT_UP_TO = 10  # after that, only each tenth


class PodEvents:
    def __init__(self, client: Client, pod: Json, background: LoggedTasks) -> None:
        self._client = client
        self._background = background
        self._node = pod["spec"]["nodeName"]
        self._pod = {key: pod["metadata"][key] for key in ("namespace", "name", "uid")}
        self._posted: dict[tuple[str, str, str], Json] = {}

    def post(self, field_path: str, reason: str, message: str) -> None:
        key = (field_path, reason, message)
        event = self._posted.get(key) or self._draft(*key)
        event = self._posted[key] = {**event, "count": event["count"] + 1, "lastTimestamp": stamp()}
        if event["count"] <= _EVERY_REPEAT_UP_TO or event["count"] % _EVERY_REPEAT_UP_TO == 0:
            self._background.start(self._send(event))

    def _draft(self, field_path: str, reason: str, message: str) -> Json:
        return {
            "apiVersion": "v1",
            "kind": "Event",
            "metadata": {"name": f"{self._pod['name'][:230].rstrip('.-')}.{secrets.token_hex(8)}"},
            "involvedObject": {"apiVersion": "v1", "kind": "Pod", "fieldPath": field_path, **self._pod},
            "type": "Warning" if reason in _WARNINGS else "Normal",
            "reason": reason,
            "message": message,
            "source": {"component": "kubelet", "host": self._node},
            "firstTimestamp": stamp(),
            "count": 0,
        }

    async def _send(self, event: Json) -> None:
        where = path("Event", self._pod["namespace"], event["metadata"]["name"])
        with suppress(CockpitError):  # Events are best effort, in Kubernetes too
            await self._client.patch(where, event, style="apply", fieldManager="kubelet")
