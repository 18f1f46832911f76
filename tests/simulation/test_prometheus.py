"""Range queries against a real Prometheus from conda-forge. The load is a function of time()."""

import asyncio
import socket
import subprocess

import httpx
import pytest

from cockpit.model.text import utc
from tests.programs import from_conda
from tests.support import cockpit, until

pytestmark = pytest.mark.cluster  # it needs a download, as the lab does

START, SECONDS, SILENT = 1_740_787_200, 3 * 86400, range(100_020, 103_620)
SECOND = f"vector(time() - {START})"
HITS = f"(floor(({SECOND} >= 0) / 60) % 500 unless ({SECOND} >= {SILENT.start}) < {SILENT.stop})"


def load_at(second):
    return second // 60 % 500


@pytest.fixture(scope="module")
def programs():
    return from_conda("prometheus", "2.34")


@pytest.fixture(scope="module")
def address(programs, tmp_path_factory):
    folder = tmp_path_factory.mktemp("prometheus")
    (folder / "prometheus.yml").write_text("")
    with socket.create_server(("127.0.0.1", 0)) as free:
        listen = f"127.0.0.1:{free.getsockname()[1]}"
    command = [programs / "prometheus", f"--web.listen-address={listen}"]

    def is_ready():
        try:
            return httpx.get(f"http://{listen}/-/ready", trust_env=False).is_success
        except httpx.TransportError:
            return False

    with subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) as server:
        try:
            asyncio.run(until(is_ready))
            yield f"http://{listen}"
        finally:
            server.kill()


async def simulate(address, query, *more):
    period = ("--until", utc(START + SECONDS), "--since", "4d")
    return await cockpit(
        "simulate", "--prometheus", address, "--query", query, *period, "--per-pod", "50", *more
    )


async def test_more_points_than_one_query_may_have_arrive_whole(address):
    at_once = {"query": HITS, "start": START, "end": START + SECONDS, "step": 15}
    assert "11,000" in httpx.get(f"{address}/api/v1/query_range", params=at_once, trust_env=False).text
    found = (await simulate(address, HITS, "-o", "json")).json
    loads = {point["time"]: point["load"] for point in found["points"]}
    assert all(loads[s] == load_at(s) for s in range(0, SECONDS + 1, 15) if s not in SILENT)
    assert (found["began"], found["gaps"]) == (utc(START), [{"start": SILENT.start, "end": SILENT.stop}])
    assert "no load for 24 h at its ends" in " ".join(found["warnings"])


@pytest.mark.parametrize(
    ("path", "query", "code", "said"),
    [
        ("", 'vector(1) or label_replace(vector(1), "pod", "b", "", "")', 2, "Add them up: sum(vector"),
        ("", "misses", 2, "gives 0 values"),
        ("", "sum(hits", 2, "unclosed left parenthesis"),
        ("", "vector(-1)", 2, "cannot be negative"),
        ("/graph", HITS, 3, "did not answer as Prometheus does"),
    ],
)
async def test_a_wrong_query_or_address_is_explained(address, path, query, code, said):
    ran = await simulate(address.replace("//", "//kim:secret@") + path, query)
    assert ran.code == code and said in ran.err and "secret" not in ran.err
