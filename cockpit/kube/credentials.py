"""Turns a kubeconfig user into request headers and a TLS context.

A tokenFile wins over a token, and is read again for each request. A plugin's credential is renewed when it
expires, and once after a 401. If the plugin fails, nothing is sent without it.

A plugin that has printed on standard error, and still runs 2 s later, is taken to be waiting for a login.
Whatever its interactiveMode, its text is then shown, and it gets LOGIN_TIMEOUT.

A named certificate authority is the only one that is trusted. With none, the system's trust store decides.
"""

import asyncio
import base64
import json
import os
import signal
import ssl
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext, suppress
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import quote

import truststore

from cockpit.kube import oidc
from cockpit.kube.kubeconfig import Context
from cockpit.kube.plugin_messages import PluginMessages
from cockpit.model.errors import BadInput, NotAllowed
from cockpit.model.record import Json
from cockpit.model.text import clean
from cockpit.system.files import MIB, read_at_most
from cockpit.system.progress import progress_hidden
from cockpit.system.tasks import background

PLUGIN_TIMEOUT = 30.0  # for one that says nothing, and so is not waiting for a person
LOGIN_TIMEOUT = 900.0
# A dozen watches share one credential. These keep them from running its plugin a dozen times.
_RETRY_SECONDS = 2.0
_LOGIN_RETRY_SECONDS = 60.0


@dataclass(frozen=True)
class _Issued:
    token: str = field(repr=False)
    key_pair: bytes = field(repr=False)
    expires: float


class _NamedTls(ssl.SSLContext):
    """Applies tls-server-name. httpx's own `sni_hostname` is dropped inside a proxy tunnel."""

    server_name: str

    def wrap_bio(self, incoming: ssl.MemoryBIO, outgoing: ssl.MemoryBIO, *_: Any, **__: Any) -> ssl.SSLObject:
        return super().wrap_bio(incoming, outgoing, server_hostname=self.server_name)


class _NamedSystemTls(_NamedTls, truststore.SSLContext):  # type: ignore[misc]  # their get_ca_certs differ
    pass


def _blank_tls(named: bool, system_trust: bool) -> ssl.SSLContext:
    # Not create_default_context: from Python 3.13 its strict mode rejects older cluster CAs.
    if system_trust:
        return (_NamedSystemTls if named else truststore.SSLContext)(ssl.PROTOCOL_TLS_CLIENT)
    return (_NamedTls if named else ssl.SSLContext)(ssl.PROTOCOL_TLS_CLIENT)


@dataclass(frozen=True)
class FixedCredentials:
    """These are the credentials of one moment. They never run a plugin, so another thread may use them."""

    fields: list[tuple[str, str]] = field(repr=False)
    tls: ssl.SSLContext

    async def headers(self) -> list[tuple[str, str]]:
        return self.fields

    async def as_they_are(self) -> "FixedCredentials":
        return self


class Credentials:
    def __init__(self, context: Context) -> None:
        self._context = context
        self._issued: _Issued | None = None
        self._issuing = asyncio.Lock()
        self._failure = ""
        self._next_try = self._next_renewal = 0.0
        # The UI swaps this for its own, to hand the terminal to a plugin that asks for a login.
        self.lend_terminal: Callable[[], AbstractContextManager[object]] = nullcontext
        # As in kubectl, credentials never travel in the clear, and fixed ones win over a plugin.
        user = self._user = context.user if context.server.startswith("https:") else {}
        key_pair = _material(user, "client-certificate") + b"\n" + _material(user, "client-key")
        fixed = key_pair.strip() or any(map(user.get, ("token", "tokenFile", "username")))
        self._plugin = None if fixed else user.get("exec")
        self.renewable = bool(self._plugin or user.get("auth-provider"))
        self.tls = self._tls(key_pair)

    def expire(self) -> None:
        """Drops the credential after a 401. Requests that are refused together share one renewal."""
        if time.monotonic() >= self._next_renewal:
            self._issued, self._next_try, self._next_renewal = None, 0, float("inf")

    async def headers(self) -> list[tuple[str, str]]:
        user = self._context.user
        headers = []
        if token := await self._token():
            if not (token.isascii() and token.isprintable()):
                raise BadInput(
                    f"the token of {self._context.user_title} has a line break or another character "
                    "that no token has"
                )
            headers.append(("Authorization", f"Bearer {token}"))
        elif self._user.get("username"):
            pair = base64.b64encode(f"{user['username']}:{user.get('password') or ''}".encode())
            headers.append(("Authorization", f"Basic {pair.decode()}"))
        if user.get("as"):
            groups = user.get("as-groups") or []
            if not all(name.isprintable() for name in (user["as"], *groups)):
                raise BadInput("the user or group to impersonate has a character that cannot be printed")
            headers.append(("Impersonate-User", user["as"].strip()))
            headers += [("Impersonate-Uid", user["as-uid"])] if user.get("as-uid") else []
            headers += [("Impersonate-Group", group.strip()) for group in groups]
            for key, values in (user.get("as-user-extra") or {}).items():
                headers += [(f"Impersonate-Extra-{quote(str(key), safe='')}", v) for v in values or []]
        return headers

    async def as_they_are(self) -> FixedCredentials:
        return FixedCredentials(await self.headers(), self.tls)

    async def _token(self) -> str:
        if self.renewable:
            return await self._issued_token()
        inline, file = (self._user.get("token") or "").strip(), self._user.get("tokenFile")
        if not file or (inline and not os.path.exists(file)):
            return inline
        if token := _read(file, "tokenFile").decode("utf-8-sig", errors="replace").strip() or inline:
            return token
        raise NotAllowed(f"the kubeconfig's tokenFile {file} is empty")

    async def _issued_token(self) -> str:
        async with self._issuing:
            expired = self._issued is None or self._issued.expires <= time.time()
            if expired and time.monotonic() >= self._next_try:
                try:
                    issued = await (self._run_plugin(self._plugin) if self._plugin else self._oidc())
                except NotAllowed as error:
                    self._issued, self._failure = None, str(error)
                else:
                    if issued.key_pair.strip():
                        self.tls = self._tls(issued.key_pair)
                    self._issued = issued
                    # The first credential may come from the plugin's own cache, so it is renewed at once.
                    self._next_renewal = self._next_renewal and time.monotonic() + _RETRY_SECONDS
                self._next_try = max(self._next_try, time.monotonic() + _RETRY_SECONDS)
            if self._issued is None:
                raise NotAllowed(self._failure)
            return self._issued.token

    def _tls(self, key_pair: bytes) -> ssl.SSLContext:
        cluster = self._context.cluster
        authority = _material(cluster, "certificate-authority")
        system_trust = not authority and not cluster.get("insecure-skip-tls-verify")
        tls = _blank_tls(bool(cluster.get("tls-server-name")), system_trust)
        tls.verify_flags |= ssl.VERIFY_X509_PARTIAL_CHAIN
        try:
            if isinstance(tls, _NamedTls):
                tls.server_name = cluster["tls-server-name"].lstrip(".").encode("idna").decode()
            if cluster.get("insecure-skip-tls-verify"):
                if authority:
                    raise ValueError("set insecure-skip-tls-verify or a certificate-authority, not both")
                tls.check_hostname = False
                tls.verify_mode = ssl.CERT_NONE
            elif authority:
                tls.load_verify_locations(cadata=authority.decode("ascii", errors="ignore"))
            if key_pair.strip():
                # The ssl module reads keys only from files; this one is private and gone once read.
                with tempfile.TemporaryDirectory() as folder:
                    file = Path(folder, "client.pem")
                    file.write_bytes(key_pair)
                    tls.load_cert_chain(file, password="")
        except (ssl.SSLError, ValueError) as error:
            why = "a certificate or key is damaged or missing, or the two do not belong together"
            raise BadInput(
                f"cannot use the TLS settings of {self._context.title}: "
                f"{why if isinstance(error, ssl.SSLError) else error}"
            ) from None
        return tls

    async def _run_plugin(self, plugin: Json) -> _Issued:
        mode = plugin.get("interactiveMode", "IfAvailable")
        has_terminal = sys.__stdin__ is not None and sys.__stdin__.isatty() and mode != "Never"
        if not plugin.get("command"):
            raise BadInput(f"the credential plugin (exec) of {self._context.user_title} has no command")
        if mode == "Always" and not has_terminal:
            raise NotAllowed(f"the credential plugin {plugin['command']} needs a terminal to log in")
        # Under the UI, try quietly first: most renewals need no login, and the screen stays up.
        if not has_terminal or (mode != "Always" and self.lend_terminal is not nullcontext):
            try:
                return await self._call_plugin(plugin, interactive=False)
            except NotAllowed:
                if not has_terminal:
                    raise
        try:
            with progress_hidden(), self.lend_terminal():
                return await self._call_plugin(plugin, interactive=True)
        except NotAllowed:  # leave the user time to read why, and to quit
            self._next_try = time.monotonic() + _LOGIN_RETRY_SECONDS
            raise

    async def _call_plugin(self, plugin: Json, interactive: bool) -> _Issued:
        command, cluster = plugin["command"], self._context.cluster
        spec: Json = {"interactive": interactive}
        if plugin.get("provideClusterInfo"):
            spec["cluster"] = {key: value for key, value in cluster.items() if isinstance(value, str | bool)}
            authority = _material(cluster, "certificate-authority")
            spec["cluster"]["certificate-authority-data"] = base64.b64encode(authority).decode()
            for extension in cluster.get("extensions") or []:
                if extension.get("name") == "client.authentication.k8s.io/exec":
                    spec["cluster"]["config"] = extension.get("extension")
        request = {"apiVersion": plugin.get("apiVersion"), "kind": "ExecCredential", "spec": spec}
        extra = {
            item["name"]: item.get("value") or "" for item in plugin.get("env") or [] if item.get("name")
        }
        try:
            process = await asyncio.create_subprocess_exec(
                command,
                *plugin.get("args") or [],
                env={**os.environ, **extra, "KUBERNETES_EXEC_INFO": json.dumps(request, default=str)},
                stdin=None if interactive else asyncio.subprocess.DEVNULL,
                stdout=asyncio.subprocess.PIPE,
                stderr=None if interactive else asyncio.subprocess.PIPE,
                start_new_session=not interactive,  # keeps it off the screen, and lets us end its children
            )
        except OSError as error:
            hint = clean(plugin.get("installHint"))
            raise NotAllowed(
                f"cannot run the credential plugin {command}: {error.strerror}. {hint}".rstrip()
            ) from None
        messages = PluginMessages()
        try:
            output = await self._answer_of(process, messages)
        except TimeoutError:
            limit = LOGIN_TIMEOUT if interactive or messages.shown else PLUGIN_TIMEOUT
            raise NotAllowed(f"the credential plugin {command} gave no answer in {limit:g} s") from None
        finally:
            if process.returncode is None:
                await _end(process, whole_group=not interactive)
            if messages.shown and process.returncode:  # leave the user time to read why, and to quit
                self._next_try = time.monotonic() + _LOGIN_RETRY_SECONDS
        if process.returncode:
            said = f". It said: {messages.last_words}" if messages.last_words else ""
            raise NotAllowed(
                f"the credential plugin {command} failed with exit code {process.returncode}{said}"
            )
        return _parse_credential(output, command)

    async def _answer_of(self, process: asyncio.subprocess.Process, messages: PluginMessages) -> bytes:
        assert process.stdout
        loop = asyncio.get_running_loop()
        if process.stderr is None:  # it has the terminal
            async with asyncio.timeout(LOGIN_TIMEOUT):
                return (await process.communicate())[0]
        async with asyncio.timeout(PLUGIN_TIMEOUT) as deadline, background() as tasks:

            def allow_a_login() -> None:
                if not deadline.expired():
                    deadline.reschedule(loop.time() + LOGIN_TIMEOUT)

            collecting = tasks.start(messages.collect(process.stderr))
            tasks.start(messages.show_if_it_waits(self.lend_terminal, allow_a_login))
            output = await process.stdout.read()
            await collecting
            await process.wait()
            return output

    async def _oidc(self) -> _Issued:
        provider = self._user["auth-provider"]
        if provider.get("name") != "oidc":
            raise NotAllowed(
                f'the auth-provider "{clean(provider.get("name"))}" is not supported, nor is it by kubectl. '
                "Use your cloud's exec plugin instead"
            )
        assert self._context.user_entry
        config = provider["config"] = provider.get("config") or {}
        token, renew_at = await oidc.id_token(config, self._context.user_entry)
        return _Issued(token, b"", renew_at)


async def _end(process: asyncio.subprocess.Process, whole_group: bool) -> None:
    with suppress(ProcessLookupError, TimeoutError):
        if whole_group and sys.platform != "win32":
            os.killpg(process.pid, signal.SIGKILL)
        else:
            process.kill()
        async with asyncio.timeout(1):
            await process.wait()


def _parse_credential(output: bytes, command: str) -> _Issued:
    try:
        status = json.loads(output)["status"]
        key_pair = "\n".join(
            status.get(f"client{part}Data") or "" for part in ("Certificate", "Key")
        ).encode()
        expiry = status.get("expirationTimestamp")
        expires = datetime.fromisoformat(expiry).timestamp() if expiry else float("inf")
        if status.get("token") or key_pair.strip():
            return _Issued(str(status.get("token") or "").strip(), key_pair, expires)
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
    return read_at_most(file, 16 * MIB, f"the kubeconfig's {name} {file}")
