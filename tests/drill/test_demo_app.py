import os
import socket
import subprocess
import sys
from importlib.resources import files

from tests.probe.stalls import PATIENT, repeated_if_stalled, require_steady
from tests.support import cockpit, until


@repeated_if_stalled
async def test_the_demo_app_answers_with_its_version_and_leaves_on_sigterm():
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]

    def listening():
        with socket.socket() as client:
            return client.connect_ex(("127.0.0.1", port)) == 0

    environment = {**os.environ, "HOST": "127.0.0.1", "PORT": str(port), "VERSION": "1.6.1"}
    with subprocess.Popen(
        [sys.executable, files("scenarios") / "demo" / "server.py"], env=environment
    ) as server:
        try:
            await until(listening)
            ran = await cockpit(
                "probe", f"http://127.0.0.1:{port}/burn?ms=1", "--duration", "0.2", "-o", "json", *PATIENT
            )
        finally:
            server.terminate()
    require_steady(ran.out + ran.err)
    assert set(ran.json["versions"]) == {"1.6.1"}
    assert server.returncode == 0
