"""Chooses a cluster and a user from kubeconfig files by kubectl's rules. Nothing is ever written.

The `kubernetes` package's loader is not used for this: it lets the last file choose the context and
ignores impersonation, so a write could reach another cluster, or carry other rights, than kubectl's.
"""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from cockpit.model.errors import BadInput, Unreachable, unknown

Json = dict[str, Any]

_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


@dataclass(frozen=True)
class ClusterOptions:
    kubeconfig: str | None = None
    context: str | None = None
    namespace: str | None = None
    impersonate: str | None = None
    readonly: bool = False


@dataclass(frozen=True)
class Context:
    name: str
    namespace: str
    cluster: Json = field(repr=False)
    user: Json = field(repr=False)

    @property
    def server(self) -> str:
        server = str(self.cluster["server"]).rstrip("/")
        return server if "://" in server else f"https://{server}"


def kubeconfig_files(explicit: str | None) -> list[Path]:
    if explicit:
        file = Path(explicit).expanduser()
        if not file.exists():
            raise BadInput(f"the kubeconfig {file} does not exist. With no cluster, try: cockpit lab")
        return [file]
    listed = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    return [Path(name) for name in listed.split(os.pathsep) if name and Path(name).exists()]


def load_context(options: ClusterOptions) -> Context:
    sections: dict[str, dict[str, Json]] = {"cluster": {}, "user": {}, "context": {}}
    chosen = options.context
    for file in kubeconfig_files(options.kubeconfig):
        document = _read(file)
        chosen = chosen or document.get("current-context")
        for section, entries in sections.items():
            for name, entry in _entries(document, section, file):
                entries.setdefault(name, entry)
    if not sections["context"]:
        return _in_cluster(options)
    if not chosen:
        names = ", ".join(sections["context"])
        raise BadInput(f"the kubeconfig has no current context; pass --context with one of: {names}")

    def pick(section: str, name: object) -> Json:
        if str(name) not in sections[section]:
            raise unknown(section, str(name), sections[section], "the kubeconfig")
        return sections[section][str(name)]

    context = pick("context", chosen)
    cluster = pick("cluster", context.get("cluster"))
    if not cluster.get("server"):
        raise BadInput(f'cluster "{context.get("cluster")}" in the kubeconfig has no server')
    user = pick("user", context["user"]) if context.get("user") else {}
    if options.impersonate:
        user = {**user, "as": options.impersonate}
    return Context(
        str(chosen), str(options.namespace or context.get("namespace") or "default"), cluster, user
    )


def _read(file: Path) -> Json:
    try:
        document = yaml.safe_load(file.read_bytes()) or {}
    except OSError as error:
        raise BadInput(f"cannot read the kubeconfig {file}: {error.strerror}") from None
    except yaml.YAMLError as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        problem = getattr(error, "problem", "save it as UTF-8")
        raise BadInput(f"the kubeconfig {file} is not valid YAML{where}: {problem}") from None
    if not isinstance(document, dict):
        raise BadInput(f"{file} is not a kubeconfig: it has no clusters, users or contexts")
    return document


def _entries(document: Json, section: str, file: Path) -> list[tuple[str, Json]]:
    """The named entries of one section, with relative paths anchored at the file that holds them."""
    try:
        entries = [(str(e["name"]), dict(e.get(section) or {})) for e in document.get(f"{section}s") or []]
        for _, entry in entries:
            entry.update({key: file.absolute().parent / entry[key] for key in _FILE_FIELDS if entry.get(key)})
            if entry.get("exec") and os.sep in entry["exec"]["command"]:
                entry["exec"]["command"] = str(file.absolute().parent / entry["exec"]["command"])
    except (TypeError, KeyError, ValueError, AttributeError):
        raise BadInput(
            f'"{section}s" in {file} must be a list of entries with a name and a {section}'
        ) from None
    return entries


def _in_cluster(options: ClusterOptions) -> Context:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if options.kubeconfig or not (host and port and (_SERVICE_ACCOUNT / "token").exists()):
        raise Unreachable(
            "no kubeconfig with a context was found (--kubeconfig, $KUBECONFIG, ~/.kube/config). "
            "For a built-in cluster, run: cockpit lab"
        )
    return Context(
        "in-cluster",
        options.namespace or (_SERVICE_ACCOUNT / "namespace").read_text().strip(),
        {
            "server": f"https://{f'[{host}]' if ':' in host else host}:{port}",
            "certificate-authority": _SERVICE_ACCOUNT / "ca.crt",
        },
        {"tokenFile": _SERVICE_ACCOUNT / "token", "as": options.impersonate},
    )
