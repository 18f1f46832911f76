"""Each form of kubeconfig goes to kubectl and to us, and the real API server says who arrived."""

import asyncio
import base64
import json
import os
import shutil
import ssl
import sys
from contextlib import aclosing
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from types import SimpleNamespace
from urllib.parse import urlsplit

import pytest
import yaml
from aiohttp import web
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from cockpit.cli.connect import cluster_options
from cockpit.cli.main import parse
from cockpit.kube import kubeconfig
from cockpit.kube.client import Client
from cockpit.kube.paths import path
from cockpit.lab.credentials import Authority, KeyPair, encoded
from cockpit.model.errors import CockpitError
from tests.kube.configs import clear_proxies, connected, credential, document, plugin, runs, write
from tests.kube.proxies import Gateway, Server, server_tls, tunnel
from tests.support import run

ADMIN, ROBOT = "lab-admin", "system:serviceaccount:shop:robot"
# Never looked up: the tunnel leads to the lab whatever it is asked for.
FAR = "https://cluster.invalid:6443"


async def who(client):
    review = await client.create("/apis/authentication.k8s.io/v1/selfsubjectreviews", {})
    return review["status"]["userInfo"]


@pytest.fixture(scope="module")
def known(bare_lab):
    async def token():
        async with connected(bare_lab.kubeconfig) as client:
            await client.create(path("ServiceAccount", "shop"), {"metadata": {"name": "robot"}})
            issued = await client.create(path("ServiceAccount", "shop", "robot", "token"), {"spec": {}})
            return issued["status"]["token"]

    config = yaml.safe_load(bare_lab.kubeconfig.read_text())
    cluster, admin = config["clusters"][0]["cluster"], config["users"][0]["user"]
    return SimpleNamespace(
        cluster=cluster,
        admin=admin,
        token=asyncio.run(token()),
        port=urlsplit(cluster["server"]).port,
        **{
            key.removesuffix("-data").rpartition("-")[2]: base64.b64decode(value).decode()
            for key, value in (cluster | admin).items()
            if key.endswith("-data")
        },
    )


@pytest.fixture
def both(bare_lab, tmp_path, monkeypatch):
    """The name that both arrive under, or None if both fail."""
    clear_proxies(monkeypatch)

    async def ask(file=None, impersonate=None, more=(), stores_tokens=False):
        flags = [
            *(["--kubeconfig", file] if file else []),
            *(["--as", impersonate] if impersonate else []),
            *more,
        ]
        before = file and file.read_bytes()
        try:
            async with aclosing(Client.connect(cluster_options(parse(list(map(str, flags)))))) as client:
                ours = await who(client)
        except CockpitError as error:
            print(error)
            ours = None
        assert stores_tokens == (before != (file and file.read_bytes()))
        ran = await run(bare_lab.kubectl, "--cache-dir", tmp_path, *flags, "auth", "whoami", "-o", "json")
        assert ours == (ran.json["status"]["userInfo"] if ran.code == 0 else None), ran.err
        return ours and ours["username"]

    return ask


@pytest.fixture
def file(tmp_path):
    return tmp_path / "config"


async def test_the_first_file_of_a_list_wins(known, both, tmp_path, monkeypatch):
    (tmp_path / "empty").touch()
    write(tmp_path / "robot", known.cluster, {"token": known.token}, "robot")
    write(tmp_path / "admin", known.cluster, known.admin, "admin")
    write(tmp_path / "namesake", known.cluster, known.admin, "robot")
    (tmp_path / "choice").write_text("current-context: admin\n")
    for names, expected in [
        ("missing empty robot admin", ROBOT),
        ("robot namesake", ROBOT),
        ("choice robot admin", ADMIN),
    ]:
        monkeypatch.setenv("KUBECONFIG", os.pathsep.join(["", *(str(tmp_path / n) for n in names.split())]))
        assert await both() == expected


async def test_paths_are_relative_to_the_file(known, both, file):
    for name in ("authority", "certificate", "key"):
        (file.parent / name).write_text(getattr(known, name))
    cluster = {"server": known.cluster["server"], "certificate-authority": "../authority"}
    user = {"client-certificate": "../certificate", "client-key": "./../key"}
    assert await both(write(file.parent / "below" / "config", cluster, user)) == ADMIN


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
async def test_files_saved_on_windows(known, both, file, encoding):
    file.write_text(yaml.safe_dump(document(known.cluster, known.admin)), encoding, newline="\r\n")
    assert await both(file) == ADMIN


async def test_json_with_tabs_and_a_second_document(known, both, file):
    file.write_text(json.dumps(document(known.cluster, known.admin), indent="\t"))
    assert await both(file) == ADMIN
    file.write_text(yaml.safe_dump(document(known.cluster, known.admin)) + "---\ncurrent-context: other\n")
    assert await both(file) == ADMIN


async def test_token_files(known, both, file):
    token = file.parent / "token"
    assert await both(write(file, known.cluster, {"tokenFile": "token", "token": known.token})) == ROBOT
    token.write_text(f" {known.token}\r\n")
    assert await both(write(file, known.cluster, {"tokenFile": "token", "token": "old"})) == ROBOT
    async with connected(file) as client:
        await who(client)
        token.write_text("rotated")
        with pytest.raises(CockpitError, match="401"):
            await who(client)


async def test_plugins(known, both, file):
    user = plugin(file.parent, 'echo "$1$END"', args=[credential(token=known.token)[:-1]])
    user["exec"]["env"] = [{"name": "END", "value": "}"}]
    assert await both(write(file, known.cluster, user)) == ROBOT
    assert await both(write(file, known.cluster, user | known.admin)) == ADMIN
    assert runs(file.parent) == 2

    (file.parent / "pair").write_text(
        credential(clientCertificateData=known.certificate, clientKeyData=known.key)
    )
    assert await both(write(file, known.cluster, plugin(file.parent, "cat pair"))) == ADMIN


async def test_a_plugin_is_told_the_same(known, both, file):
    script = f"echo \"$KUBERNETES_EXEC_INFO\" | grep . >> told; echo '{credential(token=known.token)}'"
    extension = {"name": "client.authentication.k8s.io/exec", "extension": {"audience": "shop"}}
    user = plugin(file.parent, script, provideClusterInfo=True)
    assert await both(write(file, known.cluster | {"extensions": [extension]}, user)) == ROBOT
    ours, theirs = map(json.loads, (file.parent / "told").read_text().splitlines())
    assert ours == theirs


async def test_a_plugin_s_certificate_is_renewed_on_401(known, file):
    stranger = Authority(file.parent, "other").client("stranger")
    pairs = [(stranger.certificate.read_text(), stranger.key.read_text()), (known.certificate, known.key)]
    for number, (certificate, key) in enumerate(pairs, 1):
        (file.parent / str(number)).write_text(
            credential(clientCertificateData=certificate, clientKeyData=key)
        )
    async with connected(write(file, known.cluster, plugin(file.parent, "cat $(wc -l < runs)"))) as client:
        assert (await who(client))["username"] == ADMIN


async def test_kubectl_logs_in_with_the_oidc_tokens_that_we_refreshed(known, both, file):
    spent = []

    async def provider(request):
        if request.method == "GET":
            return web.json_response({"token_endpoint": f"{issuer.url}/token"})
        spent.append((await request.post())["refresh_token"])
        tokens = {"id_token": known.token, "access_token": "unused", "refresh_token": "next"}
        return web.json_response(tokens | {"token_type": "Bearer"})

    authority = Authority(file.parent, "idp")
    async with Server(provider, server_tls(authority.server("issuer", ["127.0.0.1"]))) as issuer:
        config = {
            "client-id": "cockpit",
            "id-token": "e30.eyJleHAiOjEwMDB9.c2ln",  # {"exp":1000}
            "refresh-token": "once",
            "idp-issuer-url": issuer.url,
        }
        user = {"auth-provider": {"name": "oidc", "config": config}}
        assert await both(write(file, known.cluster, user)) is None  # the provider is not trusted yet
        config["idp-certificate-authority-data"] = encoded(authority.certificate)
        assert await both(write(file, known.cluster, user), stores_tokens=True) == ROBOT
    assert spent == ["once"]


async def test_impersonation(known, both, file):
    other = {"as": "zoë", "as-uid": "7", "as-groups": ["a", "b"], "as-user-extra": {"x.io/why": ["test"]}}
    assert await both(write(file, known.cluster, known.admin | other)) == "zoë"
    assert await both(file, impersonate="sam") == "sam"


async def test_kubectls_flags_replace_parts_of_the_context(known, both, file):
    config = document({"server": "https://127.0.0.1:1"}, known.admin)
    config["clusters"].append({"name": "lab", "cluster": known.cluster})
    config["users"].append({"name": "robot", "user": {"token": known.token}})
    file.write_text(yaml.safe_dump(config))
    lab = ["--cluster", "lab"]
    assert await both(file, more=[*lab, "--request-timeout", "20s"]) == ADMIN
    assert await both(file, more=[*lab, "--user", "robot"]) == ROBOT
    assert await both(file, "ann", [*lab, "--as-group", "a", "--as-group", "b"]) == "ann"
    for refused in ([*lab, "--as-group", "a"], [*lab, "--user", "nobody"], ["--cluster", "none"]):
        assert await both(file, more=refused) is None


async def test_tls_server_name(known, both, file):
    for name, expected in [("localhost", ADMIN), ("other.invalid", None)]:
        assert await both(write(file, known.cluster | {"tls-server-name": name}, known.admin)) == expected


@pytest.mark.parametrize("form", ["http", "socks5", "HTTPS_PROXY", "https_proxy"])
async def test_proxies_with_tls_server_name(known, both, file, form, monkeypatch):
    if form == "socks5":
        pytest.importorskip("socksio")
    async with tunnel(known.port) as (address, asked):
        cluster = known.cluster | {"server": FAR, "tls-server-name": "localhost"}
        if "_" in form:
            monkeypatch.setenv(form, address)
        else:
            cluster["proxy-url"] = f"{form}://{address}"
        assert await both(write(file, cluster, known.admin)) == ADMIN
    assert len(asked) >= 2
    assert all(b"cluster.invalid" in request for request in asked)


def older_authority(folder):
    """A CA and a server certificate with no key usage or key identifiers, as older installers made."""
    now, authority_key, key = datetime.now(UTC), *(ec.generate_private_key(ec.SECP256R1()) for _ in "12")
    for name, own, extension in [
        ("old-ca", authority_key, x509.BasicConstraints(ca=True, path_length=None)),
        ("old-server", key, x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])),
    ]:
        issuer, subject = (x509.Name.from_rfc4514_string(f"CN={n}") for n in ("old-ca", name))
        day = timedelta(days=1)
        draft = x509.CertificateBuilder(issuer, subject, own.public_key(), len(name), now - day, now + day)
        signed = draft.add_extension(extension, critical=False).sign(authority_key, hashes.SHA256())
        (folder / name).write_bytes(signed.public_bytes(serialization.Encoding.PEM))
    layout = serialization.PrivateFormat.PKCS8
    (folder / "key").write_bytes(
        key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption())
    )
    return KeyPair(folder / "old-server", folder / "key")


async def test_a_server_url_with_a_path_and_an_older_authority(known, both, file):
    upstream = ssl.create_default_context(cadata=known.authority)
    tls = server_tls(older_authority(file.parent))
    async with Gateway(known.cluster["server"], upstream, tls, "/k8s/clusters/c-1") as gateway:
        cluster = {"server": f"{gateway.url}/k8s/clusters/c-1/", "certificate-authority": "old-ca"}
        assert await both(write(file, cluster, {"token": known.token})) == ROBOT


async def test_what_kubectl_refuses_is_refused(known, both, file):
    server = {"server": known.cluster["server"]}
    assert await both(write(file, server | {"insecure-skip-tls-verify": True}, known.admin)) == ADMIN
    for cluster, user in [
        (server, known.admin),
        (server | {"insecure-skip-tls-verify": "false"}, known.admin),
        (known.cluster | {"insecure-skip-tls-verify": True}, known.admin),
        (known.cluster, known.admin | {"as-groups": ["viewers"]}),
        (known.cluster, plugin(file.parent, "exit 1")),
    ]:
        assert await both(write(file, cluster, user)) is None


async def test_in_cluster(known, tmp_path, monkeypatch):
    for name, text in {"token": known.token, "ca.crt": known.authority, "namespace": "shop"}.items():
        (tmp_path / name).write_text(text)
    monkeypatch.setattr(kubeconfig, "_SERVICE_ACCOUNT", tmp_path)
    monkeypatch.setenv("KUBERNETES_SERVICE_HOST", "127.0.0.1")
    monkeypatch.setenv("KUBERNETES_SERVICE_PORT", str(known.port))
    monkeypatch.delenv("POD_NAMESPACE", raising=False)
    async with connected() as client:
        assert ((await who(client))["username"], client.context.namespace) == (ROBOT, "shop")
    with pytest.raises(CockpitError, match="no kubeconfig"):
        connected(context="production")


async def test_in_cluster_beside_kubectl(bare_lab, known, tmp_path):
    """Both read a fixed path, which a mount namespace of their own lets the test fill."""
    mount = "mount -t tmpfs none /var/run"
    if not shutil.which("unshare") or (await run("unshare", "-rm", "sh", "-c", mount)).code:
        pytest.skip("this user may not make a mount namespace")
    for name, text in {"token": known.token, "ca.crt": known.authority, "namespace": "shop"}.items():
        (tmp_path / name).write_text(text)
    place = "/var/run/secrets/kubernetes.io"
    inside = f'{mount} && mkdir -p {place} && ln -s "$0" {place}/serviceaccount && exec "$@"'
    env = {"KUBERNETES_SERVICE_HOST": "127.0.0.1", "KUBERNETES_SERVICE_PORT": str(known.port)}
    theirs = (bare_lab.kubectl, "--cache-dir", tmp_path / "cache", "get", "deploy/web")
    for command in (theirs, (sys.executable, "-m", "cockpit", "status", "deploy/web")):
        ran = await run("unshare", "-rm", "sh", "-c", inside, tmp_path, *command, env=env)
        assert f'User "{ROBOT}" cannot get resource "deployments"' in ran.err
        assert 'in the namespace "shop"' in ran.err


async def test_the_context_is_pinned_at_start(known, file):
    async with connected(write(file, known.cluster, known.admin)) as client:
        write(file, known.cluster, {"token": known.token})
        assert (await who(client))["username"] == ADMIN
