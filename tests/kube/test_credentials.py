"""Renewal, failure and secrecy of credentials, against a loopback server that records what it is sent."""

import asyncio
import sys
import tempfile
import traceback
from contextlib import contextmanager
from types import SimpleNamespace

import pytest
import truststore
import yaml
from aiohttp import web

from cockpit.kube import credentials, plugin_messages
from cockpit.kube.client import proxy_for
from cockpit.kube.kubeconfig import Context
from cockpit.lab.credentials import Authority, encoded
from cockpit.model.errors import ApiError, CockpitError, NotAllowed
from tests.kube.configs import clear_proxies, connected, credential, document, plugin, runs, write
from tests.kube.proxies import Server, server_tls
from tests.support import until

SECRET = "s3cr3t"
NUMBERED = f"echo '{credential(token='t#')}' | sed \"s/#/$(wc -l < runs)/\""


@pytest.fixture
async def api(tmp_path):
    async def answer(request):
        state.seen.append(token := request.headers.get("Authorization", "").removeprefix("Bearer "))
        return web.json_response({}, status=401 if state.refuses(token) else 200)

    authority = Authority(tmp_path, "ca")
    async with Server(answer, server_tls(authority.server("api", ["127.0.0.1"]))) as server:
        cluster = {"server": server.url, "certificate-authority": "ca.crt"}
        state = SimpleNamespace(seen=[], refuses=lambda _: False, cluster=cluster, authority=authority)
        state.client = lambda user: connected(write(tmp_path / "config", cluster, user))
        yield state


async def many(client):
    return await asyncio.gather(*(client.get("/") for _ in range(8)), return_exceptions=True)


async def test_requests_share_one_run_and_one_renewal(api, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "_RETRY_SECONDS", 600)
    async with api.client(plugin(tmp_path, NUMBERED)) as client:
        assert await many(client) == [{}] * 8
        assert runs(tmp_path) == 1
        api.refuses = lambda token: token == "t1"
        assert await many(client) == [{}] * 8
        assert runs(tmp_path) == 2
        api.refuses = lambda _: True
        assert all(isinstance(error, ApiError) and error.code == 401 for error in await many(client))
        assert runs(tmp_path) == 2


async def test_an_expired_token_is_renewed(api, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "_RETRY_SECONDS", 0)
    script = NUMBERED.replace('"t#"', '"t#", "expirationTimestamp": "2020-01-01T00:00:00Z"')
    async with api.client(plugin(tmp_path, script)) as client:
        await client.get("/")
        await client.get("/")
    assert api.seen == ["t1", "t2"]


@pytest.mark.parametrize(
    ("script", "settings", "told"),
    [
        ("echo 'log in first' >&2; exit 4", {}, "failed with exit code 4. It said: log in first"),
        (f"echo {SECRET}", {}, "printed no token"),
        (f"echo '{credential(token=None, clientKeyData=None)}'", {}, "printed no token"),
        ("", {"command": "./absent", "installHint": "Install it"}, "Install it"),
        ("", {"interactiveMode": "Always"}, "needs a terminal"),
    ],
)
async def test_a_failed_plugin_is_shown_and_nothing_is_sent(
    api, tmp_path, monkeypatch, script, settings, told
):
    monkeypatch.setattr(sys, "__stdin__", None)
    async with api.client(plugin(tmp_path, script, **settings)) as client:
        for error in await many(client):
            assert told in str(error)
            assert SECRET not in str(error)
    assert api.seen == []


async def test_a_hung_plugin_is_ended_and_blocks_nothing(api, tmp_path, monkeypatch):
    monkeypatch.setattr(credentials, "PLUGIN_TIMEOUT", 0.3)
    async with api.client(plugin(tmp_path, "sleep 600")) as client:
        with pytest.raises(NotAllowed, match="no answer"):
            await client.get("/")


DEVICE_LOGIN = f"""
printf 'Enter \\033[1mWXYZ-1234\\033[0m\\033]0;x at the login page: ' >&2
while [ ! -e approved ]; do sleep 0.05; done
{NUMBERED}"""


async def test_a_device_code_is_shown_while_the_plugin_waits_past_the_limit_of_a_silent_one(
    api, tmp_path, monkeypatch, capsys
):
    lent = []

    @contextmanager
    def lend():
        lent.append("out")
        try:
            yield
        finally:
            lent.append("back")

    monkeypatch.setattr(plugin_messages, "WAITING_SECONDS", 0)
    monkeypatch.setattr(credentials, "PLUGIN_TIMEOUT", 5)
    (other := tmp_path / "silent").mkdir()
    silent = write(
        other / "config", {**api.cluster, "certificate-authority": "../ca.crt"}, plugin(other, "sleep 600")
    )
    async with api.client(plugin(tmp_path, DEVICE_LOGIN)) as client, connected(silent) as hung:
        client.credentials.lend_terminal = lend
        asking = asyncio.ensure_future(many(client))
        assert await until(lambda: capsys.readouterr().err) == "Enter WXYZ-1234 ]0;x at the login page: "
        with pytest.raises(NotAllowed, match="no answer in 5 s"):  # it started later, so the limit has passed
            await hung.get("/")
        assert lent == ["out"] and not asking.done()
        (tmp_path / "approved").touch()
        assert await asking == [{}] * 8
    assert (runs(tmp_path), lent) == (1, ["out", "back"])


async def test_a_login_that_nobody_completes_ends_and_is_not_begun_again_at_once(api, tmp_path, monkeypatch):
    monkeypatch.setattr(plugin_messages, "WAITING_SECONDS", 0)
    monkeypatch.setattr(credentials, "LOGIN_TIMEOUT", 0.2)
    monkeypatch.setattr(credentials, "_RETRY_SECONDS", 0)
    async with api.client(plugin(tmp_path, DEVICE_LOGIN)) as client:
        assert all("no answer in 0.2 s" in str(error) for error in await many(client))
    assert runs(tmp_path) == 1


async def test_a_plugin_that_chatters_and_answers_at_once_does_not_take_the_screen(
    api, tmp_path, monkeypatch, capsys
):
    monkeypatch.setattr(plugin_messages, "WAITING_SECONDS", 600)
    async with api.client(plugin(tmp_path, f"echo deprecated >&2; {NUMBERED}")) as client:
        client.credentials.lend_terminal = pytest.fail
        await client.get("/")
    assert (api.seen, capsys.readouterr().err) == (["t1"], "")


@pytest.mark.parametrize("name", [{}, {"tls-server-name": "127.0.0.1"}])
async def test_with_no_authority_named_the_systems_store_decides(api, tmp_path, monkeypatch, name):
    file = write(tmp_path / "config", {"server": api.cluster["server"], **name}, {})
    async with connected(file) as client:
        assert isinstance(client.credentials.tls, truststore.SSLContext)
        with pytest.raises(CockpitError, match="not trusted"):
            await client.get("/")
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    async with connected(file) as client:
        assert await client.get("/") == {}
    write(file, {"server": api.cluster["server"], "tls-server-name": "other.test"}, {})
    async with connected(file) as client:
        with pytest.raises(CockpitError, match="not trusted"):
            await client.get("/")


async def test_a_named_authority_is_the_only_one_trusted(api, tmp_path, monkeypatch):
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "ca.crt"))
    Authority(tmp_path, "other")
    file = write(tmp_path / "config", {**api.cluster, "certificate-authority": "other.crt"}, {})
    async with connected(file) as client:
        with pytest.raises(CockpitError, match="not trusted"):
            await client.get("/")


async def test_the_terminal_is_lent_only_for_a_login(api, tmp_path, monkeypatch):
    lent = []

    @contextmanager
    def lend():
        lent.append(runs(tmp_path))
        yield

    monkeypatch.setattr(sys, "__stdin__", SimpleNamespace(isatty=lambda: True))
    script = f'echo "$KUBERNETES_EXEC_INFO" | grep -q true && touch in; [ -e in ] && {NUMBERED}'
    async with api.client(plugin(tmp_path, script, interactiveMode="IfAvailable")) as client:
        client.credentials.lend_terminal = lend
        await client.get("/")
        api.refuses = lambda token: token == "t2"
        await client.get("/")
    assert (lent, api.seen) == ([1], ["t2", "t2", "t3"])


async def test_a_plugin_that_recovers_is_used(api, tmp_path, monkeypatch):
    async def answered():
        return {} in await many(client)

    monkeypatch.setattr(credentials, "_RETRY_SECONDS", 0.1)
    async with api.client(plugin(tmp_path, f"[ $(wc -l < runs) -gt 1 ] && {NUMBERED}")) as client:
        await until(answered)
    assert set(api.seen) == {"t2"}


async def test_no_key_stays_on_disk(api, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(scratch))
    pair = api.authority.client("me")
    user = {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}
    async with api.client(user) as client:
        await client.get("/")
        assert list(scratch.iterdir()) == []


async def test_a_token_never_travels_in_the_clear(tmp_path):
    async def echo(request):
        return web.json_response(dict(request.headers))

    async with Server(echo) as server:
        file = write(tmp_path / "config", {"server": server.url}, {"token": SECRET, "as": "sam"})
        async with connected(file) as client:
            sent = await client.get("/")
    assert ("Authorization" in sent, sent["Impersonate-User"]) == (False, "sam")


@pytest.mark.parametrize(
    ("cluster", "user", "told"),
    [
        ("", f'token: "{SECRET}\\n{SECRET}"', 'the token of user "c" has a line break'),
        ("", f'token: "{SECRET}é"', "character that no token has"),
        ("", f'token: "{SECRET}', "not valid YAML, line"),
        ("", f"token: !{SECRET} x", "not valid YAML"),
        ("", f"token: *{SECRET}", "not valid YAML"),
        ("", "token: 2020-13-45", "not valid YAML"),
        ("", f"token: [{SECRET}]", "users[0].user.token must be text"),
        ("", f"exec: {{command: x, env: [{SECRET}]}}", "exec.env[0] must be a mapping"),
        ("", "exec: {args: []}", "has no command"),
        ("", "tokenFile: absent", "cannot read the kubeconfig's tokenFile"),
        ("", "tokenFile: /dev/null", "is empty"),
        ("", f"client-key-data: {SECRET}xyz", "not base64"),
        ("", f"client-key-data: {SECRET}xy", "a certificate or key is damaged or missing"),
        ("", f"auth-provider: {{name: oidc, config: {{id-token: {SECRET}}}}}", "gave no token"),
        ("", "auth-provider: {name: retired}", "exec plugin"),
        (f"proxy-url: 'ftp://me:{SECRET}@127.0.0.1'", "", "the proxy of context c is not a URL"),
        (f"proxy-url: 'http://me:{SECRET}@127.0.0.1:PORT'", "", "through http://127.0.0.1"),
        (f"server: 'https://me:{SECRET}@127.0.0.1:99999'", "", "the server of context c is not a URL"),
        (f"server: 'https://me:{SECRET}@localhost:PORT'", "", "certificate is not trusted"),
    ],
)
async def test_errors_name_the_cause_and_no_secret(api, tmp_path, cluster, user, told):
    port = api.cluster["server"].rpartition(":")[2]
    cluster = api.cluster | (yaml.safe_load(cluster.replace("PORT", port)) or {})
    (file := tmp_path / "config").write_text(
        yaml.safe_dump(document(cluster, "USER")).replace("USER", f"{{{user}}}"), "utf-8"
    )
    with pytest.raises(CockpitError) as raised:
        async with connected(file) as client:
            await client.get("/")
    assert told in str(raised.value)
    assert SECRET not in "".join(traceback.format_exception(raised.value))
    assert api.seen == []


@pytest.mark.parametrize(
    ("change", "told"),
    [
        ({"current-context": "\x1b[32mc\n"}, r'no context "\x1b[32mc\n"'),
        ({"current-context": ""}, "name one with --context. The only one is c."),
        ({"clusters": [{"name": "c"}]}, "has no server"),
        ({"clusters": [{"name": "c"}, {"name": "c"}]}, 'two clusters named "c"'),
        ({"users": {"name": "c"}}, "users must be a list"),
    ],
)
def test_a_damaged_kubeconfig_gets_one_printable_line(tmp_path, change, told):
    (file := tmp_path / "config").write_text(yaml.safe_dump(document({"server": "127.0.0.1"}, {}) | change))
    with pytest.raises(CockpitError) as raised:
        connected(file)
    assert told in str(raised.value)
    assert str(raised.value).isprintable()


@pytest.mark.parametrize(
    ("server", "no_proxy", "proxied"),
    [
        ("api.example.test", "", True),
        ("127.0.0.1:6443", "", False),
        ("[::1]:6443", "", False),
        ("localhost:6443", "", False),
        ("api.example.test", "*", False),
        ("api.example.test", "other.test, Example.test", False),
        ("api.example.test", "*.example.test", False),
        ("example.test", ".example.test", True),
        ("notexample.test", "example.test", True),
        ("api.example.test:6443", "api.example.test:6443", False),
        ("api.example.test:6443", "api.example.test:443", True),
        ("192.0.2.7:6443", "not/a/block,192.0.2.0/24", False),
        ("192.0.2.7:6443", "198.51.100.0/24", True),
    ],
)
def test_no_proxy(monkeypatch, server, no_proxy, proxied):
    """Only the choice is made here; nothing is dialled."""
    clear_proxies(monkeypatch)
    monkeypatch.setenv("HTTPS_PROXY", "127.0.0.1:3128")
    monkeypatch.setenv("NO_PROXY", no_proxy)
    chosen = proxy_for(Context("c", "shop", {"server": f"https://{server}"}, {}))
    assert chosen == ("http://127.0.0.1:3128" if proxied else None)
