"""Chooses a cluster and a user from kubeconfig files by kubectl's rules.

The `kubernetes` package's loader is not used for this: it lets the last file choose the context and
ignores impersonation, so a write could reach another cluster, or carry other rights, than kubectl's.

The files come from --kubeconfig, or else $KUBECONFIG, or else ~/.kube/config. In a list of files, the first
current-context and the first entry of each name win, and a missing or empty file is skipped. A Pod's service
account is used only when no kubeconfig or flag names a context.
"""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

import yaml

from cockpit.model.errors import BadInput, Unreachable, choices_text, unknown
from cockpit.model.options import ClusterOptions
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.system.files import MIB, YAML_LOADER, check_yaml_size, read_at_most, text_of, yaml_hint

_FILE_FIELDS = ("certificate-authority", "client-certificate", "client-key", "tokenFile")
_SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")
_MOST_BYTES, _MOST_VALUES, _DEEPEST = 32 * MIB, 1_000_000, 100

_TEXTS = (
    *_FILE_FIELDS,
    *(f"{name}-data" for name in _FILE_FIELDS[:3]),
    *("server", "proxy-url", "tls-server-name", "token", "username", "password", "as", "as-uid"),
)
_ENTRY_SHAPE: Json = {
    **dict.fromkeys(_TEXTS, str),
    "insecure-skip-tls-verify": bool,
    "disable-compression": bool,
    "extensions": [dict],
    "as-groups": [str],
    "as-user-extra": {"*": [str]},
    "exec": {"command": str, "args": [str], "env": [{"name": str, "value": str}]},
    "auth-provider": {"name": str, "config": {"*": str}},
}
_SHAPE_WORDS = {str: "text (put it in quotes)", bool: "true or false", list: "a list", dict: "a mapping"}


@dataclass(frozen=True)
class UserEntry:
    """Says which file of a KUBECONFIG list holds the chosen user, and under which name."""

    file: Path
    name: str

    def read(self) -> Json:
        """Returns the user as the file has it now."""
        return dict(_entries(_read(self.file), "user", self.file)).get(self.name, {})


@dataclass(frozen=True)
class Context:
    name: str  # as it is shown: the context's own, or "cluster NAME" when --cluster leads elsewhere
    namespace: str
    cluster: Json = field(repr=False)
    user: Json = field(repr=False)
    user_name: str = ""
    other_cluster: str = ""  # what --cluster put in place of the context's own
    flags: tuple[str, ...] = ()  # with these, kubectl chooses the same cluster and user
    user_entry: UserEntry | None = None

    @property
    def title(self) -> str:
        """Names the context inside a sentence, as "context prod" or "cluster staging"."""
        return self.name if self.other_cluster else f"context {self.name}"

    @property
    def user_title(self) -> str:
        return f'user "{self.user_name}"' if self.user_name else self.title

    @property
    def server(self) -> str:
        return checked_url(self.cluster["server"], f"the server of {self.title}", "https", "http")


def checked_url(text: str, what: str, *schemes: str) -> str:
    """Returns the URL, with the first of `schemes` if it has none.

    The error does not quote the URL, which may hold a password.
    """
    url = text.strip().rstrip("/") if "://" in text else f"{schemes[0]}://{text.strip().rstrip('/')}"
    try:
        parts = urlsplit(url)
        if parts.scheme in schemes and parts.hostname and parts.port != 0 and re.fullmatch(r"[!-~]+", url):
            return url
    except ValueError:
        pass
    raise BadInput(f"{what} is not a URL like {schemes[0]}://HOST:PORT")


def kubeconfig_files(explicit: str | None) -> list[Path]:
    if explicit:
        file = Path(os.path.expanduser(explicit))
        if not os.path.exists(file):
            raise BadInput(f"the kubeconfig {file} does not exist. If you have no cluster, try: cockpit lab")
        return [file]
    listed = os.environ.get("KUBECONFIG") or str(Path.home() / ".kube" / "config")
    return [Path(name) for name in listed.split(os.pathsep) if os.path.exists(name)]


def load_context(options: ClusterOptions) -> Context:
    sections: dict[str, dict[str, Json]] = {"cluster": {}, "user": {}, "context": {}}
    chosen = options.context
    user_entries: dict[str, UserEntry] = {}
    for file in kubeconfig_files(options.kubeconfig):
        document = _read(file)
        chosen = chosen or document.get("current-context")
        for section, entries in sections.items():
            for name, entry in _entries(document, section, file):
                entries.setdefault(name, entry)
        for name in sections["user"]:
            user_entries.setdefault(name, UserEntry(file.absolute(), name))
    named = chosen or options.cluster or options.user or options.kubeconfig
    if not named and (inside := _in_cluster(options)):
        return inside
    if not sections["context"] and not (options.cluster and sections["cluster"]):
        raise Unreachable(
            "found no kubeconfig with a context in it (looked at --kubeconfig, $KUBECONFIG and "
            "~/.kube/config). To try the cockpit on its built-in cluster, run: cockpit lab"
        )
    if not chosen and not options.cluster:
        names = choices_text(map(clean, sections["context"]))
        raise BadInput(f"the kubeconfig has no current context, so name one with --context. {names}")
    return _chosen_context(sections, user_entries, chosen or "", options)


def _chosen_context(
    sections: dict[str, dict[str, Json]],
    user_entries: dict[str, UserEntry],
    name: str,
    options: ClusterOptions,
) -> Context:
    def pick(section: str, name: object) -> Json:
        if str(name) not in sections[section]:
            raise unknown(section, repr(str(name))[1:-1], map(clean, sections[section]), "the kubeconfig")
        return sections[section][str(name)]

    context = pick("context", name) if name else {}
    cluster_name = options.cluster or context.get("cluster")
    if not cluster_name:
        raise BadInput(f'context "{clean(name)}" names no cluster, so name one with --cluster')
    cluster = pick("cluster", cluster_name)
    if not cluster.get("server"):
        raise BadInput(f'cluster "{clean(cluster_name)}" in the kubeconfig has no server address')
    user_name = options.user or context.get("user")
    user = _impersonating(pick("user", user_name) if user_name else {}, options)
    other_cluster = clean(cluster_name) if cluster_name != context.get("cluster") else ""
    return Context(
        f"cluster {other_cluster}" if other_cluster else clean(name),
        clean(options.namespace or context.get("namespace")) or "default",
        cluster,
        user,
        clean(user_name),
        other_cluster,
        _flags(name, user, options),
        user_entries.get(str(user_name)),
    )


def _impersonating(user: Json, options: ClusterOptions) -> Json:
    """As in kubectl, each flag replaces its own field of the kubeconfig's user, and leaves the others."""
    given = {"as": options.impersonate, "as-groups": list(options.groups)}
    user = user | {key: value for key, value in given.items() if value}
    if options.groups and not user.get("as"):
        raise BadInput("--as-group needs --as too: Kubernetes impersonates a group only together with a user")
    if not user.get("as") and any(map(user.get, ("as-uid", "as-groups", "as-user-extra"))):
        raise BadInput(
            'the user in the kubeconfig has "as-uid", "as-groups" or "as-user-extra", but no "as". '
            "Name the user to impersonate there, or with --as"
        )
    return user


def _flags(context: str, user: Json, options: ClusterOptions) -> tuple[str, ...]:
    given = {
        "--context": context,
        "--cluster": options.cluster,
        "--user": options.user,
        "--as": user.get("as"),
    }
    pairs = [(flag, value) for flag, value in given.items() if value]
    pairs += [("--as-group", group) for group in options.groups]
    return tuple(clean(word) for pair in pairs for word in pair)


def _read(file: Path) -> Json:
    content = read_at_most(file, _MOST_BYTES, f"the kubeconfig {file}")
    try:
        check_yaml_size(content, _MOST_VALUES, _DEEPEST, f"the kubeconfig {file}")
        document = next(yaml.load_all(content, YAML_LOADER), None) or {}
    except (yaml.YAMLError, ValueError) as error:
        # The parser's own message quotes the line, which may hold a token.
        mark = getattr(error, "problem_mark", None)
        where = f", line {mark.line + 1}" if mark else ""
        told = getattr(error, "problem", "check that it is UTF-8, with dates in quotes")
        problem = re.sub(r""" ['"].{4,}['"]""", "", told)
        hint = yaml_hint(text_of(content), mark.line + 1) if mark else ""
        raise BadInput(f"the kubeconfig {file} is not valid YAML{where}: {problem}{hint}") from None
    if not isinstance(document, dict):
        raise BadInput(f"{file} is not a kubeconfig: it has no clusters, users or contexts")
    return document


def _entries(document: Json, section: str, file: Path) -> list[tuple[str, Json]]:
    """Returns the named entries of one section, with relative paths resolved from the file's folder."""
    listed, folder = document.get(f"{section}s"), file.absolute().parent
    _check_shape(listed, [{section: _ENTRY_SHAPE}], f"the kubeconfig {file}: {section}s")
    entries: dict[str, Json] = {}
    for item in listed or []:
        name, entry = str(item.get("name", "")), dict(item.get(section) or {})
        if name in entries:
            raise BadInput(f'the kubeconfig {file} has two {section}s named "{clean(name)}"')
        entry.update({key: folder / entry[key] for key in _FILE_FIELDS if entry.get(key)})
        if os.sep in ((entry.get("exec") or {}).get("command") or ""):
            entry["exec"] = {**entry["exec"], "command": str(folder / entry["exec"]["command"])}
        entries[name] = entry
    return list(entries.items())


def _check_shape(value: Any, shape: Any, where: str, optional: bool = True) -> None:
    """Names the first field of the wrong type, and never its value. A key of "*" stands for every key."""
    kind: Any = shape if isinstance(shape, type) else type(shape)
    if value is None and optional:
        return
    if not isinstance(value, kind):
        raise BadInput(f"{where} must be {_SHAPE_WORDS[kind]}")
    if isinstance(shape, list):
        for index, item in enumerate(value):
            _check_shape(item, shape[0], f"{where}[{index}]", optional=False)
    elif isinstance(shape, dict):
        for key, item in value.items():
            if inner := shape.get(key) or shape.get("*"):
                _check_shape(item, inner, f"{where}.{clean(key)}")


def _in_cluster(options: ClusterOptions) -> Context | None:
    host, port = os.environ.get("KUBERNETES_SERVICE_HOST"), os.environ.get("KUBERNETES_SERVICE_PORT")
    if not (host and port and os.path.exists(_SERVICE_ACCOUNT / "token")):
        return None
    namespace, file = options.namespace or os.environ.get("POD_NAMESPACE"), _SERVICE_ACCOUNT / "namespace"
    user = _impersonating({"tokenFile": _SERVICE_ACCOUNT / "token"}, options)
    return Context(
        "in-cluster",
        namespace or (file.read_text().strip() if file.exists() else "default"),
        {
            "server": f"https://{f'[{host}]' if ':' in host else host}:{port}",
            "certificate-authority": _SERVICE_ACCOUNT / "ca.crt",
        },
        user,
        flags=_flags("", user, options),
    )
