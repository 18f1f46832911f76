"""Writes a kubeconfig that leads where a Context does, and nowhere else.

An OIDC user is linked and not copied, so that kubectl stores a refreshed token in the user's own file. Under
--as it is copied without its refresh token, and so works only until the ID token expires.
"""

from pathlib import Path

import yaml

from cockpit.kube.kubeconfig import Context
from cockpit.model.record import Json
from cockpit.system.files import for_owner_only

_IMPERSONATION = ("as", "as-groups")


def write_kubeconfig(folder: Path, context: Context, namespace: str) -> list[Path]:
    """Returns the files for KUBECONFIG.

    They are all in the folder. Once it is removed, a job that still runs finds no context, whereas
    a list that ended in the user's own file would lead it to that file's current context.
    """
    name = context.other_cluster or context.name
    user_name, user, files = context.user_name or name, dict(context.user), [folder / "kubeconfig"]
    users = [{"name": user_name, "user": user}]
    if (provider := user.get("auth-provider")) and context.user_entry:
        # A refresh token may work only once, so kubectl must store its successor in the user's own file.
        stored = context.user_entry.read()
        if all(stored.get(key) == user.get(key) for key in _IMPERSONATION):
            user_name, users = context.user_entry.name, []
            files.append(folder / "login")
            files[-1].symlink_to(context.user_entry.file)
        else:
            settings = dict(provider.get("config") or {})
            settings.pop("refresh-token", None)
            user["auth-provider"] = {**provider, "config": settings}
    config: Json = {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": user_name, "namespace": namespace}}],
        "clusters": [{"name": name, "cluster": _with_plain_paths(context.cluster)}],
        "users": [{**entry, "user": _with_plain_paths(user)} for entry in users],
    }
    with open(files[0], "w", encoding="utf-8", opener=for_owner_only) as file:
        yaml.safe_dump(config, file)
    return files


def _with_plain_paths(entry: Json) -> Json:
    return {key: str(value) if isinstance(value, Path) else value for key, value in entry.items()}
