"""Refreshes the token of a kubeconfig user with `auth-provider: oidc`, and stores it as kubectl does.

Many identity providers accept a refresh token only once. If the new one were kept in memory, the copy in
the kubeconfig would be spent, and kubectl could no longer log in.
"""

import asyncio
import base64
import json
import math
import ssl
import time
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from pathlib import Path
from typing import BinaryIO

import yaml

from cockpit.kube.kubeconfig import UserEntry
from cockpit.model.errors import NotAllowed
from cockpit.model.record import Json
from cockpit.system.files import YAML_LOADER
from cockpit.system.tasks import in_thread, to_the_end

_EARLY_SECONDS = 10  # Like kubectl, we refresh a token this long before it expires.
_REFRESH_SECONDS = 30
_LOCK_SECONDS = 5
_LOG_IN = "log in again with kubectl"


async def id_token(config: Json, entry: UserEntry) -> tuple[str, float]:
    """Returns a token and the time at which to ask for another. It keeps the provider's `config` current."""
    if _is_due(config):
        config.update(_stored_config(entry))  # kubectl or another cockpit may have refreshed it
    if _is_due(config):
        # Between the provider's answer and the write, a Ctrl-C would lose the only token that works.
        await to_the_end(_refresh_and_store(config, entry))
    return config["id-token"], _renewal_time(config)


def _renewal_time(config: Json) -> float:
    try:
        _, claims, _ = config["id-token"].split(".")
        return (
            float(json.loads(base64.urlsafe_b64decode(claims + "==")).get("exp", math.inf)) - _EARLY_SECONDS
        )
    except (KeyError, ValueError, TypeError, AttributeError):
        raise NotAllowed(f"the kubeconfig's auth-provider gave no token; {_LOG_IN}") from None


def _is_due(config: Json) -> bool:
    return _renewal_time(config) <= time.time()


def _stored_config(entry: UserEntry) -> Json:
    return (entry.read().get("auth-provider") or {}).get("config") or {}


async def _refresh_and_store(config: Json, entry: UserEntry) -> None:
    """Opens the file for writing first, so that no token is spent whose successor cannot be stored."""
    try:
        async with _kubectl_lock(entry.file):
            config.update(_stored_config(entry))  # Whoever held the lock may have refreshed it.
            if not _is_due(config):
                return
            with entry.file.open("r+b") as stream:
                old = dict(config)
                config.update(await _refreshed_tokens(old))
                _replace_values(stream, {old[key]: config[key] for key in ("id-token", "refresh-token")})
    except OSError as error:
        raise NotAllowed(
            f"the OIDC token has expired, and a new one cannot be stored in {entry.file} "
            f"({error.strerror}). Make that file and its folder writable, or use an exec plugin"
        ) from None


@asynccontextmanager
async def _kubectl_lock(file: Path) -> AsyncIterator[None]:
    """kubectl changes a kubeconfig only if it can create a file of the same name with `.lock` added."""
    lock, deadline = Path(f"{file}.lock"), time.monotonic() + _LOCK_SECONDS
    while True:
        with suppress(FileExistsError):
            lock.touch(exist_ok=False)
            break
        if time.monotonic() > deadline:
            raise NotAllowed(
                f"the OIDC token has expired, and another program has locked the kubeconfig. "
                f"If no kubectl or cockpit is running, delete {lock}"
            )
        await asyncio.sleep(0.1)
    try:
        yield
    finally:
        lock.unlink(missing_ok=True)


async def _refreshed_tokens(config: Json) -> Json:
    try:
        async with asyncio.timeout(_REFRESH_SECONDS):
            tokens = await in_thread(lambda: _ask_provider(config))
    except Exception as error:  # The loader raises whatever its HTTP and JWT helpers do.
        raise NotAllowed(
            f"the kubeconfig's auth-provider could not refresh its token ({type(error).__name__}); {_LOG_IN}"
        ) from None
    if tokens.items() <= config.items():  # The loader says nothing of some refusals.
        raise NotAllowed(f"the identity provider did not refresh the kubeconfig's token; {_LOG_IN}")
    return tokens


def _ask_provider(stored: Json) -> Json:
    import certifi
    from kubernetes.client import Configuration
    from kubernetes.config.kube_config import KubeConfigLoader

    # Given no authority, the loader would not verify the identity provider at all.
    trusted = ssl.get_default_verify_paths().cafile or certifi.where()
    config = {"client-secret": "", "idp-certificate-authority": trusted, **stored}
    document = {
        "current-context": "c",
        "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
        "clusters": [{"name": "c", "cluster": {"server": "http://unused"}}],
        "users": [{"name": "c", "user": {"auth-provider": {"name": "oidc", "config": config}}}],
    }
    KubeConfigLoader(document).load_and_set(Configuration())  # It puts the new tokens into `config`.
    return {key: config[key] for key in ("id-token", "refresh-token")}


def _replace_values(stream: BinaryIO, new_values: dict[str, str]) -> None:
    """Replaces whole YAML values, and keeps all other text, comments included.

    Like kubectl it writes in place, so the file keeps its mode, its owner and its links.
    """
    content = stream.read()
    encoding = json.detect_encoding(content)
    text = content.decode(encoding)
    for token in reversed(list(yaml.scan(text, YAML_LOADER))):
        if isinstance(token, yaml.ScalarToken) and token.value.strip() in new_values:
            start = token.start_mark.index
            end = start + len(text[start : token.end_mark.index].rstrip())
            text = text[:start] + json.dumps(new_values[token.value.strip()]) + text[end:]
    stream.seek(0)
    stream.write(text.encode(encoding))
    stream.truncate()
