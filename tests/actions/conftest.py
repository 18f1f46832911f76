import secrets

import pytest

from cockpit.kube.paths import path
from tests.actions.space import Space
from tests.analysis.scripted import Script
from tests.support import connection_to


@pytest.fixture
async def space(lab):
    async with connection_to(lab) as connection:
        name = await Script(connection.client).namespace(f"test-{secrets.token_hex(3)}")
        yield Space(lab, connection, name)
        await connection.client.delete(path("Namespace", name=name))
