"""A write, described before it is made."""

import asyncio
import shlex
from collections.abc import Awaitable, Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import TYPE_CHECKING

from cockpit.journal.events import Event
from cockpit.kube.client import ApiError, Client, Json
from cockpit.model.errors import CockpitError, Refused, Unreachable

if TYPE_CHECKING:
    from cockpit.analysis.drain import DrainPlan

Emit = Callable[[Event], None]

_CHECK_SECONDS = 20


class Outdated(Refused):
    """The object changed between the preview and the confirmation."""


@dataclass(frozen=True)
class Plan:
    label: str
    subject: str
    effects: tuple[str, ...]
    command: str  # the kubectl or docker command that does the same
    run: Callable[[Emit], Awaitable[str]] | None  # returns the outcome; None when there is nothing to do
    warnings: tuple[str, ...] = ()
    diff: tuple[str, ...] = ()
    drain: "DrainPlan | None" = None
    opens_round: bool = True
    uses_api: bool = True


def cluster_flags(client: Client, namespace: str | None) -> list[str]:
    """What makes a pasted command reach this cluster as this user, and no other."""
    given = {
        "--kubeconfig": client.named_kubeconfig,
        "--context": client.context.name,
        "--as": client.context.user.get("as"),
        "-n": namespace,
    }
    return [word for flag, value in given.items() if value for word in (flag, value)]


def kubectl(client: Client, namespace: str | None, *words: str) -> str:
    return shlex.join(["kubectl", *cluster_flags(client, namespace), *words])


async def patch_once(
    client: Client, path: str, body: object, style: str, took: Callable[[Json], bool]
) -> None:
    """Sends a patch. If the answer is lost, looks whether it `took`, and never sends it again."""
    try:
        await client.patch(path, body, style)
        return
    except (Unreachable, ApiError) as error:
        if isinstance(error, ApiError) and error.code < 500:
            raise
        failure = error
    for _ in range(_CHECK_SECONDS):
        await asyncio.sleep(1)
        with suppress(CockpitError):
            if took(await client.get(path)):
                return
            break
    else:
        raise Unreachable(
            f"it is not known whether the change was made; look before repeating it ({failure})"
        )
    raise Unreachable(f"the change was not made when we checked ({failure})")
