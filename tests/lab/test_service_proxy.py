"""Which endpoints the Service proxy uses."""

from cockpit.lab.net.service_proxy import choose_backends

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
