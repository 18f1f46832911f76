"""Builds the command lines of etcd and the three Kubernetes components."""

import json
from pathlib import Path

from cockpit.lab.credentials import FRONT_PROXY_USER, LabCredentials
from cockpit.lab.folders import LabFolder
from cockpit.lab.net.addresses import LOOPBACK, SERVICE_RANGE
from cockpit.lab.settings import Settings

# etcd wants host:port even for a Unix socket, and makes a file of that name in its working folder.
ETCD_SOCKET = "etcd:2379"
_ETCD_PEER_SOCKET = "etcd:2380"


def etcd() -> list[str]:
    return [
        "--name=lab",
        "--data-dir=etcd",
        f"--listen-client-urls=unix://{ETCD_SOCKET}",
        f"--advertise-client-urls=unix://{ETCD_SOCKET}",
        f"--listen-peer-urls=unix://{_ETCD_PEER_SOCKET}",
        # Never dialled: this member has no peers. etcd would look any other host name up.
        f"--initial-advertise-peer-urls=unix://{LOOPBACK}:2380",
        f"--initial-cluster=lab=unix://{LOOPBACK}:2380",
        "--enable-grpc-gateway=false",
        "--heartbeat-interval=50",
        "--election-timeout=250",
        "--unsafe-no-fsync",
        "--logger=zap",
        "--log-level=error",
    ]


def api_server(folder: LabFolder, settings: Settings, credentials: LabCredentials, port: int) -> list[str]:
    return [
        f"--etcd-servers=unix://{folder.root / ETCD_SOCKET}",
        "--feature-gates=WatchList=false",  # etcd 3.4 cannot serve streaming lists
        f"--bind-address={LOOPBACK}",
        f"--advertise-address={LOOPBACK}",
        f"--secure-port={port}",
        "--permit-address-sharing",
        "--endpoint-reconciler-type=none",  # Endpoints may not hold a loopback address
        f"--service-cluster-ip-range={SERVICE_RANGE}",
        f"--egress-selector-config-file={_write_egress_selector(folder)}",
        f"--tls-cert-file={credentials.api_server.certificate}",
        f"--tls-private-key-file={credentials.api_server.key}",
        f"--client-ca-file={credentials.authority}",
        "--anonymous-auth=false",
        "--authorization-mode=RBAC",
        "--allow-privileged",
        "--profiling=false",
        "--service-account-issuer=https://kubernetes.default.svc.cluster.local",
        f"--service-account-key-file={credentials.service_account_key}",
        f"--service-account-signing-key-file={credentials.service_account_key}",
        "--kubelet-preferred-address-types=InternalIP",
        f"--kubelet-certificate-authority={credentials.authority}",
        f"--kubelet-client-certificate={credentials.kubelet_client.certificate}",
        f"--kubelet-client-key={credentials.kubelet_client.key}",
        f"--proxy-client-cert-file={credentials.front_proxy_client.certificate}",
        f"--proxy-client-key-file={credentials.front_proxy_client.key}",
        f"--requestheader-client-ca-file={credentials.front_proxy_authority}",
        f"--requestheader-allowed-names={FRONT_PROXY_USER}",
        "--requestheader-username-headers=X-Remote-User",
        "--requestheader-group-headers=X-Remote-Group",
        "--requestheader-extra-headers-prefix=X-Remote-Extra-",
        *settings.api_server_flags,
    ]


def api_server_gates(version: str) -> list[str]:
    """Return the feature gates for the API server of this `--version`. An unknown gate would stop it."""
    # The lab's manifests sleep in preStop, which is on by default only from 1.30.
    return ["--feature-gates=PodLifecycleSleepAction=true"] if "v1.29." in version else []


def controller_manager(settings: Settings, credentials: LabCredentials, kubeconfig: Path) -> list[str]:
    return [
        f"--kubeconfig={kubeconfig}",
        "--secure-port=0",
        "--leader-elect=true",
        f"--root-ca-file={credentials.authority}",
        f"--service-account-private-key-file={credentials.service_account_key}",
        f"--flex-volume-plugin-dir={kubeconfig.parent / 'volume-plugins'}",  # the default is under /usr
        *settings.controller_flags,
    ]


def scheduler(kubeconfig: Path) -> list[str]:
    return [f"--kubeconfig={kubeconfig}", "--secure-port=0", "--leader-elect=false"]


def _write_egress_selector(folder: LabFolder) -> Path:
    """Write the file that sends the API server's connections to nodes, Pods and Services through the lab."""
    transport = {"uds": {"udsName": str(folder.egress_socket)}}
    selection = {"name": "cluster", "connection": {"proxyProtocol": "HTTPConnect", "transport": transport}}
    config = {
        "apiVersion": "apiserver.k8s.io/v1beta1",
        "kind": "EgressSelectorConfiguration",
        "egressSelections": [selection],
    }
    file = folder.root / "egress.json"
    file.write_text(json.dumps(config))
    return file
