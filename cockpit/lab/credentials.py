"""Makes one lab's certificates, keys and kubeconfig, afresh and in its private folder."""

import base64
import ssl
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address
from pathlib import Path

import yaml
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from cockpit.lab.net.addresses import LOOPBACK, MACHINES

FRONT_PROXY_USER = "front-proxy-client"
METRICS_HOST = "metrics-server.kube-system.svc"


@dataclass(frozen=True)
class KeyPair:
    certificate: Path
    key: Path

    def server_context(self, client_authority: Path) -> ssl.SSLContext:
        """Return the TLS settings of a server that admits only clients certified by that authority."""
        context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=client_authority)
        context.verify_mode = ssl.CERT_REQUIRED
        context.load_cert_chain(self.certificate, self.key)
        return context


class Authority:
    def __init__(self, folder: Path, name: str) -> None:
        self._folder = folder
        self._key = _new_key()
        self._name = x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])
        self.certificate = folder / f"{name}.crt"
        self._sign(self.certificate, self._name, self._key, [], is_authority=True)

    def server(self, name: str, addresses: Sequence[str] = (), hosts: Sequence[str] = ()) -> KeyPair:
        names = [*(x509.IPAddress(ip_address(address)) for address in addresses), *map(x509.DNSName, hosts)]
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        return self._issue(name, [], [usage, x509.SubjectAlternativeName(names)])

    def client(self, user: str, *groups: str) -> KeyPair:
        return self._issue(user, groups, [x509.ExtendedKeyUsage([ExtendedKeyUsageOID.CLIENT_AUTH])])

    def _issue(self, name: str, groups: Sequence[str], extensions: list[x509.ExtensionType]) -> KeyPair:
        pair = KeyPair(self._folder / f"{name}.crt", self._folder / f"{name}.key")
        subject = x509.Name(
            [x509.NameAttribute(NameOID.ORGANIZATION_NAME, group) for group in groups]
            + [x509.NameAttribute(NameOID.COMMON_NAME, name)]
        )
        self._sign(pair.certificate, subject, _new_key(pair.key), extensions, is_authority=False)
        return pair

    def _sign(
        self,
        file: Path,
        subject: x509.Name,
        key: ec.EllipticCurvePrivateKey,
        extensions: list[x509.ExtensionType],
        is_authority: bool,
    ) -> None:
        now = datetime.now(UTC)
        usage = x509.KeyUsage(
            digital_signature=True,
            key_cert_sign=is_authority,
            crl_sign=False,
            content_commitment=False,
            key_encipherment=False,
            data_encipherment=False,
            key_agreement=False,
            encipher_only=False,
            decipher_only=False,
        )
        draft = (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(days=1))
            .not_valid_after(now + timedelta(days=365))
            .add_extension(x509.BasicConstraints(ca=is_authority, path_length=None), critical=True)
            .add_extension(usage, critical=True)
        )
        # Python 3.13 verifies strictly, and wants both key identifiers.
        for extension in (
            x509.SubjectKeyIdentifier.from_public_key(key.public_key()),
            x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key()),
            *extensions,
        ):
            draft = draft.add_extension(extension, critical=False)
        file.write_bytes(draft.sign(self._key, hashes.SHA256()).public_bytes(serialization.Encoding.PEM))


class LabCredentials:
    def __init__(self, folder: Path) -> None:
        folder.mkdir()
        self._cluster = cluster = Authority(folder, "lab-ca")
        front_proxy = Authority(folder, "front-proxy-ca")
        self.authority = cluster.certificate
        self.front_proxy_authority = front_proxy.certificate
        self.api_server = cluster.server("kube-apiserver", [LOOPBACK], ["localhost"])
        self.kubelet = cluster.server("kubelet", [machine.address for machine in MACHINES])
        self.metrics = cluster.server("metrics-server", hosts=[METRICS_HOST])
        self.kubelet_client = cluster.client("kube-apiserver-kubelet-client")
        self.front_proxy_client = front_proxy.client(FRONT_PROXY_USER)
        self.service_account_key = folder / "service-accounts.key"
        _new_key(self.service_account_key)

    def write_kubeconfig(self, file: Path, server: str, user: str, namespace: str) -> None:
        """Write a self-contained kubeconfig for an administrator of this name."""
        pair = self._cluster.client(user, "system:masters")
        cluster = {"server": server, "certificate-authority-data": encoded(self.authority)}
        login = {"client-certificate-data": encoded(pair.certificate), "client-key-data": encoded(pair.key)}
        config = {
            "apiVersion": "v1",
            "kind": "Config",
            "current-context": "lab",
            "contexts": [
                {"name": "lab", "context": {"cluster": "lab", "user": user, "namespace": namespace}}
            ],
            "clusters": [{"name": "lab", "cluster": cluster}],
            "users": [{"name": user, "user": login}],
        }
        file.write_text(yaml.safe_dump(config))


def encoded(file: Path) -> str:
    return base64.b64encode(file.read_bytes()).decode()


def _new_key(file: Path | None = None) -> ec.EllipticCurvePrivateKey:
    key = ec.generate_private_key(ec.SECP256R1())
    if file:
        layout = serialization.PrivateFormat.TraditionalOpenSSL
        file.write_bytes(key.private_bytes(serialization.Encoding.PEM, layout, serialization.NoEncryption()))
    return key
