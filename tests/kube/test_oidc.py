"""An identity provider that accepts each refresh token once, and the kubeconfig that must keep up with it."""

import asyncio
import base64
import json
import os
import time
from types import SimpleNamespace

import pytest
import yaml
from aiohttp import web

from cockpit.kube import oidc
from cockpit.lab.credentials import Authority, encoded
from cockpit.model.errors import NotAllowed
from tests.kube.configs import connected, document
from tests.kube.proxies import Server, server_tls


def jwt(expires):
    return f"e30.{base64.urlsafe_b64encode(json.dumps({'exp': expires}).encode()).decode().rstrip('=')}.c2ln"


EXPIRED, FRESH = jwt(1000), jwt(int(time.time()) + 10**6)


@pytest.fixture
async def login(tmp_path):
    async def provider(request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": f"{issuer.url}/token"})
        state.spent.append((await request.post())["refresh_token"])
        state.asked.set()
        await state.may_answer.wait()
        if state.spent != ["first"]:
            return web.json_response({"error": "invalid_grant"}, status=400)
        return web.json_response({"id_token": FRESH, "access_token": "unused", "refresh_token": "second"})

    authority = Authority(tmp_path, "idp")
    async with Server(provider, server_tls(authority.server("issuer", ["127.0.0.1"]))) as issuer:
        config = {
            "client-id": "cockpit",
            "id-token": EXPIRED,
            "refresh-token": "first",
            "idp-issuer-url": issuer.url,
            "idp-certificate-authority-data": encoded(authority.certificate),
        }
        whole = document({"server": issuer.url}, {"auth-provider": {"name": "oidc", "config": config}})
        state = SimpleNamespace(file=tmp_path / "config", document=whole, spent=[])
        state.asked, state.may_answer = asyncio.Event(), asyncio.Event()
        state.may_answer.set()
        state.file.write_text(yaml.safe_dump(whole))
        yield state


async def token_sent(file=None):
    async with connected(file) as client:
        return dict(await client.credentials.headers())["Authorization"].removeprefix("Bearer ")


def refreshed(text):
    return text.replace(EXPIRED, f'"{FRESH}"').replace("first", '"second"').replace('""', '"')


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "form",
    [
        lambda whole: f"# Zoë's clusters\n{yaml.safe_dump(whole)}".replace("\n", "\r\n"),
        lambda whole: json.dumps(whole, indent="\t"),
    ],
    ids=["yaml", "json"],
)
async def test_only_the_tokens_change_in_the_file(login, form, encoding):
    login.file.write_bytes((before := form(login.document)).encode(encoding))
    assert [await token_sent(login.file), await token_sent(login.file)] == [FRESH, FRESH]
    assert (login.file.read_bytes(), login.spent) == (refreshed(before).encode(encoding), ["first"])


async def test_the_file_of_a_list_that_holds_the_user_keeps_its_mode_and_link(login, tmp_path, monkeypatch):
    contexts, link, later = tmp_path / "contexts", tmp_path / "link", tmp_path / "later"
    untouched = {contexts: yaml.safe_dump(login.document | {"users": []}), later: login.file.read_text()}
    for file, text in untouched.items():
        file.write_text(text)
    link.symlink_to(login.file)
    login.file.chmod(0o640)
    monkeypatch.setenv("KUBECONFIG", os.pathsep.join(map(str, [contexts, link, later])))
    assert await token_sent() == FRESH
    assert login.file.read_text() == refreshed(untouched[later])
    assert {file: file.read_text() for file in untouched} == untouched
    assert link.is_symlink() and login.file.stat().st_mode & 0o777 == 0o640
    assert list(tmp_path.glob("*.lock")) == []


async def test_two_programs_spend_the_refresh_token_once(login):
    assert await asyncio.gather(token_sent(login.file), token_sent(login.file)) == [FRESH, FRESH]
    assert login.spent == ["first"]


async def test_an_interrupt_does_not_lose_the_new_tokens(login):
    login.may_answer.clear()
    asking = asyncio.create_task(token_sent(login.file))
    await login.asked.wait()
    asking.cancel()
    login.may_answer.set()
    await asyncio.wait([asking])
    assert asking.cancelled() and "second" in login.file.read_text()


async def test_no_token_is_spent_while_kubectl_holds_the_lock(login, monkeypatch):
    monkeypatch.setattr(oidc, "_LOCK_SECONDS", 0)
    (lock := login.file.with_name("config.lock")).touch()
    with pytest.raises(NotAllowed, match=f"delete {lock}"):
        await token_sent(login.file)
    assert login.spent == [] and lock.exists()


@pytest.mark.skipif(os.geteuid() == 0, reason="root can write any file")
async def test_no_token_is_spent_if_the_file_cannot_be_written(login):
    login.file.chmod(0o400)
    with pytest.raises(NotAllowed, match="cannot be stored"):
        await token_sent(login.file)
    assert login.spent == []


async def test_a_refused_refresh_leaves_the_file_alone(login):
    login.spent.append("by someone else")
    before = login.file.read_text()
    with pytest.raises(NotAllowed, match="log in again"):
        await token_sent(login.file)
    assert login.file.read_text() == before and not login.file.with_name("config.lock").exists()
