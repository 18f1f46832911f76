"""What Thanos, Mimir and VictoriaMetrics add to Prometheus's API, played by a small local server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, urlsplit

import pytest

from cockpit.model.errors import BadInput, NotAllowed, Unreachable
from cockpit.model.trace import RangeQuery
from cockpit.sources.prometheus import query_trace
from tests.support import cockpit

MIDNIGHT = 1_740_787_200


class Frontend(BaseHTTPRequestHandler):
    """It moves the start and the end back to a multiple of the step. The load is the minute of the day."""

    def do_GET(self):
        asked = dict(parse_qsl(urlsplit(self.path).query))
        start, end, step = (int(float(asked[name])) for name in ("start", "end", "step"))
        values = [[at, str(at // 60 % 1440)] for at in range(start - start % step, end + 1, step)]
        body = {"status": "success", "data": {"result": [{"values": values}]}} | self.server.extra
        is_allowed = self.headers["X-Scope-OrgID"] == self.server.tenant
        self.send_response(200 if is_allowed else 401)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode() if is_allowed else b"no org id")

    def log_message(self, *_):
        pass


@pytest.fixture
def server():
    with HTTPServer(("127.0.0.1", 0), Frontend) as server:
        server.extra, server.tenant, server.url = {}, None, f"http://127.0.0.1:{server.server_port}"
        thread = threading.Thread(target=server.serve_forever, args=(0.01,))
        thread.start()
        yield server
        server.shutdown()
        thread.join()


def last_hour(server, tenant=""):
    return query_trace(RangeQuery(server.url, "hits", MIDNIGHT, 3600, 60, tenant))


@pytest.mark.parametrize("seconds_late", [0, 1, 29, 30, 31, 59])
async def test_times_that_the_server_aligns_are_one_whole_series(server, seconds_late):
    minutes = 8 * 1440  # This takes two queries.
    trace = await query_trace(RangeQuery(server.url, "hits", MIDNIGHT + seconds_late, 60 * minutes, 60))
    assert (trace.began, trace.gaps, trace.empty_ends) == (MIDNIGHT - 60 * minutes, (), 0)
    assert trace.loads == tuple(minute % 1440 for minute in range(minutes + 1))


@pytest.mark.parametrize(
    ("extra", "said"),
    [
        ({"warnings": ["receive series from store-1: rpc error"]}, "store-1: rpc error"),
        ({"isPartial": True}, "some of its storage did not answer"),
    ],
)
async def test_a_partial_answer_is_refused(server, extra, said):
    server.extra = extra
    with pytest.raises(Unreachable, match=f"may lack some of the load.*{said}"):
        await last_hour(server)


async def test_a_hint_is_no_sign_of_missing_data(server):
    hint = "PromQL info: metric might not be a counter"
    server.extra = {"warnings": [hint], "infos": [hint], "isPartial": False}
    assert len((await last_hour(server)).loads) == 61


async def test_the_tenant_is_asked_for_and_sent(server):
    server.tenant = "team-a"
    with pytest.raises(NotAllowed, match="--tenant"):
        await last_hour(server)
    with pytest.raises(BadInput, match="--tenant takes"):
        await last_hour(server, "team\na")
    words = ("--prometheus", server.url, "--query", "hits", "--since", "1h", "--per-pod", "50")
    ran = await cockpit("simulate", *words, "--tenant", "team-a", "-o", "json")
    assert ran.json["seconds"] == 3600
