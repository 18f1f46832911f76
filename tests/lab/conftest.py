import secrets

import pytest

from cockpit.kube.paths import path
from tests.lab.helpers import Namespace, connect
from tests.support import until


@pytest.fixture
async def client(lab):
    connected = connect(lab.kubeconfig)
    yield connected
    await connected.aclose()


@pytest.fixture
async def space(client):
    """A namespace of this test's own."""
    name = f"test-{secrets.token_hex(3)}"
    await client.create(path("Namespace"), {"metadata": {"name": name}})
    await until(lambda: client.find(path("ServiceAccount", name, "default")))
    yield Namespace(client, name)
    await client.delete(path("Namespace", name=name))
