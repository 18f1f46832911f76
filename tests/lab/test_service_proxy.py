"""Which endpoints the Service proxy uses."""

import asyncio
import socket
from contextlib import ExitStack
from pathlib import Path

import pytest

from cockpit.lab.net import service_port
from cockpit.lab.net.network import Destination
from cockpit.lab.net.service_proxy import choose_backends
from tests.support import until

READY = {"ready": True, "serving": True, "terminating": False}
LEAVING = {"ready": False, "serving": True, "terminating": True}
UNREADY = {"ready": False, "serving": False, "terminating": False}


def endpoint_slice(**endpoints):
    return {
        "ports": [{"name": "http", "port": 8080}],
        "endpoints": [{"addresses": [name], "conditions": state} for name, state in endpoints.items()],
    }


def test_ready_endpoints_come_first_and_count_once():
    slices = [endpoint_slice(a=READY, b=LEAVING), endpoint_slice(a=READY, c=UNREADY)]
    assert choose_backends(slices, "http") == [("a", 8080)]


def test_terminating_endpoints_that_still_serve_are_the_fallback():
    assert choose_backends([endpoint_slice(b=LEAVING, c=UNREADY)], "http") == [("b", 8080)]


def test_other_ports_and_empty_slices_offer_nothing():
    assert choose_backends([endpoint_slice(a=READY), {"ports": None, "endpoints": None}], "admin") == []


async def test_where_a_bound_port_would_hang_it_is_let_go_while_there_is_no_endpoint(monkeypatch, tmp_path):
    monkeypatch.setattr(service_port, "_BOUND_PORT_REFUSES", False)
    routes = []
    port = service_port.ServiceListener(lambda: routes)
    address = ("127.0.0.1", port.port)
    with socket.socket() as other:
        other.bind(address)  # fails while any socket holds the port
    for _ in range(2):
        with pytest.raises(ConnectionRefusedError):
            socket.create_connection(address)
        routes.append(Destination(target=tmp_path / "pod.sock"))
        port.refresh()
        socket.create_connection(address).close()
        routes.clear()
        port.refresh()


async def test_a_flood_of_requests_leaves_the_event_loop_free_for_the_heartbeats():
    """Each connection asks for the routes once, so they count how many the listener has taken on."""
    asked = []
    port = service_port.ServiceListener(lambda: asked.append(True) or [Destination(target=Path("/absent"))])
    asked.clear()
    with ExitStack() as flood:
        for _ in range(50):
            flood.enter_context(socket.create_connection(("127.0.0.1", port.port)))
        for passes in range(1, 10):
            await asyncio.sleep(0)
            assert len(asked) <= passes
        await until(lambda: len(asked) == 50)
