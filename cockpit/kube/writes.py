"""Writes that outlast a busy server or a broken connection, and never take effect twice.

- `patch_afresh` is for a patch that depends on what the object holds, or that must not overwrite the
  change of another writer.
- `patch_values` is for a patch that sets fixed values whatever was there, such as a cordon.
- `create_object` and `delete_object` are for an object that cannot be mistaken for another.

Each tries for `seconds`, and then raises an error that says whether the change may have been made.
"""

from collections.abc import Awaitable, Callable

from cockpit.kube.client import Client
from cockpit.kube.discovery import object_path
from cockpit.kube.retry import PATIENCE, is_temporary, retry, was_not_carried_out
from cockpit.model.errors import ApiError, CockpitError, Outdated, Refused, Unreachable
from cockpit.model.record import Json
from cockpit.model.workload import Ref

IsApplied = Callable[[Json], bool]  # Given the object, it says whether the object shows the change.
_UNKNOWN = "it is not known whether the change was made"


class _Write:
    """Remembers whether a try failed in a way that leaves open if the server carried it out."""

    def __init__(self) -> None:
        self.may_have_landed = False

    async def send(self, request: Awaitable[Json]) -> Json:
        try:
            return await request
        except CockpitError as error:
            if is_temporary(error) and not was_not_carried_out(error):
                self.may_have_landed = True
            raise

    async def repeat(
        self,
        attempt: Callable[[], Awaitable[Json]],
        seconds: float,
        when: Callable[[CockpitError], bool] = is_temporary,
    ) -> Json:
        try:
            return await retry(attempt, when, seconds)
        except CockpitError as error:
            if self.may_have_landed and isinstance(error, Refused):
                raise Unreachable(f"{_UNKNOWN}: the answer was lost, and the object has changed") from None
            if self.may_have_landed and when(error):
                raise Unreachable(f"{_UNKNOWN}: {error}") from None
            if is_temporary(error):
                error.args = (f"the change was not made: {error}",)
            raise


async def patch_afresh(
    client: Client,
    ref: Ref,
    uid: str,
    build: Callable[[Json], Json | list[Json]],
    is_applied: IsApplied,
    style: str = "merge",
    seconds: float = PATIENCE,
) -> Json:
    """Reads the object, builds a patch from it, and has the server apply it to that version only.

    If another writer comes between, it starts again, so `build` sees every change and can refuse by raising
    Outdated. It returns the patched object.
    """
    write, name = _Write(), ref.full_name

    async def attempt() -> Json:
        url = await object_path(client, ref)
        fresh = await client.find(url)
        if fresh is None or fresh["metadata"]["uid"] != uid:
            raise Outdated(f"{name} was deleted or replaced since the preview; nothing was changed")
        if write.may_have_landed and is_applied(fresh):
            return fresh
        patch = _for_version(build(fresh), fresh["metadata"]["resourceVersion"])
        return await write.send(client.patch(url, patch, style))

    try:
        return await write.repeat(attempt, seconds, lambda error: is_temporary(error) or _is_conflict(error))
    except ApiError as error:
        if _is_conflict(error):
            raise Refused(f"{name} keeps changing; nothing was changed") from None
        raise


async def patch_values(
    client: Client, url: str, patch: Json, is_applied: IsApplied, seconds: float = PATIENCE
) -> Json:
    """Sends a merge patch, and returns the patched object.

    After a lost answer it reads the object, and sends the patch again only if the change is not there.
    """
    write = _Write()

    async def attempt() -> Json:
        if write.may_have_landed and is_applied(fresh := await client.get(url)):
            return fresh
        return await write.send(client.patch(url, patch))

    return await write.repeat(attempt, seconds)


async def create_object(client: Client, url: str, body: Json, seconds: float = PATIENCE) -> None:
    """Creates an object whose name nobody else uses, so that one found after a lost answer is ours."""
    write = _Write()
    try:
        await write.repeat(lambda: write.send(client.create(url, body)), seconds)
    except ApiError as error:
        if not (error.reason == "AlreadyExists" and write.may_have_landed):
            raise


async def delete_object(client: Client, url: str, options: Json, seconds: float = PATIENCE) -> None:
    """Deletes an object, and is content if it has gone already.

    Unless nobody else uses the name, `options` must hold the object's UID among its preconditions.
    """
    write = _Write()
    try:
        await write.repeat(lambda: write.send(client.delete(url, options)), seconds)
    except ApiError as error:
        if error.code not in (404, 409):  # A 409 means that the name now belongs to another UID.
            raise


def _is_conflict(error: CockpitError) -> bool:
    return isinstance(error, ApiError) and error.code == 409


def _for_version(patch: Json | list[Json], version: str) -> Json | list[Json]:
    if isinstance(patch, list):
        return [{"op": "replace", "path": "/metadata/resourceVersion", "value": version}, *patch]
    return {**patch, "metadata": {**patch.get("metadata", {}), "resourceVersion": version}}
