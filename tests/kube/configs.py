"""Kubeconfigs and credential plugins for tests."""

import json
import os
from contextlib import aclosing

import yaml

from cockpit.kube.client import Client
from cockpit.model.options import ClusterOptions

EXEC_VERSION = "client.authentication.k8s.io/v1"


def document(cluster, user, name="c"):
    return {
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": name,
        "contexts": [{"name": name, "context": {"cluster": name, "user": name, "namespace": "shop"}}],
        "clusters": [{"name": name, "cluster": cluster}],
        "users": [{"name": name, "user": user}],
    }


def write(file, cluster, user, name="c"):
    file.parent.mkdir(exist_ok=True)
    file.write_text(yaml.safe_dump(document(cluster, user, name)))
    return file


def connected(file=None, **options):
    return aclosing(Client.connect(ClusterOptions(file and str(file), **options)))


def credential(**status):
    return json.dumps({"apiVersion": EXEC_VERSION, "kind": "ExecCredential", "status": status})


def plugin(folder, script, **settings):
    """A user whose plugin is this shell script. It runs in `folder`, and adds a line to `runs` there."""
    file = folder / "plugin"
    file.write_text(f'#!/bin/sh\ncd "{folder}"\necho >> runs\n{script}\n')
    file.chmod(0o700)
    command = {"apiVersion": EXEC_VERSION, "command": "./plugin", "interactiveMode": "Never"}
    return {"exec": command | settings}


def runs(folder):
    return len((folder / "runs").read_text())


def clear_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)
