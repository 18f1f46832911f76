"""Turns a kubeconfig user into request headers and a TLS context."""

import asyncio
import base64
import json
import os
import ssl
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from urllib.parse import quote

from cockpit.kube.kubeconfig import Context, Json
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.text import clean

PLUGIN_TIMEOUT = 30.0
LOGIN_TIMEOUT = 300.0


@dataclass(frozen=True)
class _Issued:
    token: str = field(repr=False)
    key_pair: bytes = field(repr=False)
    expires: float


class Credentials:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._issued: _Issued | None = None
        self._issuing = asyncio.Lock()
        # The UI swaps this for its own, to hand the terminal to a plugin that asks for a login.
        self.lend_terminal: Callable[[], AbstractContextManager[object]] = nullcontext
        user = context.user
        self.renewable = bool(user.get("exec") or user.get("auth-provider"))
        self.tls = self._tls(_material(user, "client-certificate") + b"\n" + _material(user, "client-key"))

    def expire(self) -> None:
        self._issued = None

    async def headers(self) -> list[tuple[str, str]]:
        user = self._context.user
        headers = []
        if token := await self._token():
            if not (token.isascii() and token.isprintable()):
                raise BadInput(
                    f"the token of context {self._context.name} holds characters that no token has"
                )
            headers.append(("Authorization", f"Bearer {token}"))
        elif user.get("username"):
            pair = base64.b64encode(f"{user['username']}:{user.get('password', '')}".encode())
            headers.append(("Authorization", f"Basic {pair.decode()}"))
        if user.get("as"):
            headers.append(("Impersonate-User", user["as"]))
            headers += [("Impersonate-Uid", user["as-uid"])] if user.get("as-uid") else []
            headers += [("Impersonate-Group", group) for group in user.get("as-groups") or []]
            for key, values in (user.get("as-user-extra") or {}).items():
                headers += [(f"Impersonate-Extra-{quote(key, safe='')}", value) for value in values]
        return headers

    async def _token(self) -> str:
        user = self._context.user
        if user.get("tokenFile"):
            return _read(user["tokenFile"], "tokenFile").decode(errors="replace").strip()
        if user.get("token") or not self.renewable:
            return str(user.get("token") or "").strip()
        async with self._issuing:
            if self._issued is None or self._issued.expires <= time.time():
                self._issued = await (self._run_plugin(user["exec"]) if user.get("exec") else self._oidc())
                if self._issued.key_pair.strip():
                    self.tls = self._tls(self._issued.key_pair)
            return self._issued.token

    def _tls(self, key_pair: bytes) -> ssl.SSLContext:
        cluster = self._context.cluster
        # Not create_default_context: from Python 3.13 its strict mode rejects older cluster CAs.
        tls = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        try:
            if cluster.get("insecure-skip-tls-verify"):
                tls.check_hostname = False
                tls.verify_mode = ssl.CERT_NONE
            elif authority := _material(cluster, "certificate-authority"):
                tls.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
            else:
                tls.load_default_certs()
            if key_pair.strip():
                # The ssl module reads keys only from files; this one is private and gone once read.
                with tempfile.TemporaryDirectory() as folder:
                    file = Path(folder, "client.pem")
                    file.write_bytes(key_pair)
                    tls.load_cert_chain(file, password="")
        except (ssl.SSLError, ValueError) as error:
            raise BadInput(
                f"a certificate or key of context {self._context.name} is unusable: {error}"
            ) from None
        return tls

    async def _run_plugin(self, plugin: Json) -> _Issued:
        mode = plugin.get("interactiveMode", "IfAvailable")
        has_terminal = sys.__stdin__ is not None and sys.__stdin__.isatty() and mode != "Never"
        # Under the UI, try quietly first: most renewals need no login, and the screen stays up.
        if not has_terminal or (mode != "Always" and self.lend_terminal is not nullcontext):
            try:
                return await self._call_plugin(plugin, interactive=False)
            except NotAllowed:
                if not has_terminal:
                    raise
        with self.lend_terminal():
            return await self._call_plugin(plugin, interactive=True)

    async def _call_plugin(self, plugin: Json, interactive: bool) -> _Issued:
        command, cluster = plugin["command"], self._context.cluster
        spec: Json = {"interactive": interactive}
        if plugin.get("provideClusterInfo"):
            spec["cluster"] = {key: value for key, value in cluster.items() if isinstance(value, str | bool)}
            authority = _material(cluster, "certificate-authority")
            spec["cluster"]["certificate-authority-data"] = base64.b64encode(authority).decode()
        request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        extra = {item["name"]: str(item["value"]) for item in plugin.get("env") or []}
        try:
            process = await asyncio.create_subprocess_exec(
                command,
                *map(str, plugin.get("args") or []),
                env={**os.environ, **extra, "KUBERNETES_EXEC_INFO": json.dumps(request)},
                stdin=None if interactive else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=None if interactive else asyncio.subprocess.PIPE,
            )
        except OSError as error:
            hint = clean(plugin.get("installHint"))
            raise NotAllowed(
                f"cannot run the credential plugin {command}: {error.strerror}. {hint}"
            ) from None
        limit = LOGIN_TIMEOUT if interactive else PLUGIN_TIMEOUT
        try:
            output, complaint = await asyncio.wait_for(process.communicate(), limit)
        except TimeoutError:
            raise NotAllowed(f"the credential plugin {command} gave no answer in {limit:g} s") from None
        finally:
            if process.returncode is None:
                process.kill()
        if process.returncode:
            detail = clean((complaint or b"").decode(errors="replace"), 300)
            raise NotAllowed(f"the credential plugin {command} failed (exit {process.returncode}) {detail}")
        return _parse_credential(output, command)

    async def _oidc(self) -> _Issued:
        def load() -> str:
            from kubernetes.client import Configuration
            from kubernetes.config.kube_config import KubeConfigLoader

            document = {
                "current-context": "c",
                "contexts": [{"name": "c", "context": {"cluster": "c", "user": "c"}}],
                "clusters": [{"name": "c", "cluster": {"server": "http://unused"}}],
                "users": [{"name": "c", "user": {"auth-provider": self._context.user["auth-provider"]}}],
            }
            configuration = Configuration()
            KubeConfigLoader(document).load_and_set(configuration)
            return str(next(iter(configuration.api_key.values()), "")).removeprefix("Bearer ")

        try:
            token = await asyncio.wait_for(asyncio.to_thread(load), PLUGIN_TIMEOUT)
        except Exception as error:  # the loader raises whatever its HTTP and JWT helpers do
            raise NotAllowed(f"the kubeconfig's auth-provider failed ({type(error).__name__})") from None
        if not token:
            raise NotAllowed("the kubeconfig's auth-provider gave no token; log in again with kubectl")
        return _Issued(token, b"", time.time() + 60)


def _parse_credential(output: bytes, command: str) -> _Issued:
    try:
        status = json.loads(output)["status"]
        key_pair = f"{status.get('clientCertificateData', '')}\n{status.get('clientKeyData', '')}".encode()
        expiry = status.get("expirationTimestamp")
        expires = datetime.fromisoformat(expiry).timestamp() if expiry else float("inf")
        if status.get("token") or key_pair.strip():
            return _Issued(str(status.get("token", "")), key_pair, expires)
    except (ValueError, KeyError, TypeError, AttributeError):
        pass
    raise NotAllowed(f"the credential plugin {command} printed no token or certificate")


def _material(section: Json, name: str) -> bytes:
    if data := section.get(f"{name}-data"):
        try:
            return base64.b64decode(data)
        except (ValueError, TypeError):
            raise BadInput(f"{name}-data in the kubeconfig is not base64") from None
    return _read(section[name], name) if section.get(name) else b""


def _read(file: Path, name: str) -> bytes:
    try:
        return file.read_bytes()
    except OSError as error:
        raise BadInput(f"cannot read the kubeconfig's {name} {file}: {error.strerror}") from None
