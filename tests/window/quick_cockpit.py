"""The real command line, with shorter waits, and with a prober that asks the test's own server."""

import os
from unittest.mock import patch

import httpx

from cockpit.__main__ import start
from cockpit.actions.maintenance.identity import StateFolders
from cockpit.probe.vantage import from_here


async def at_the_tests_server(connection, route, settings):
    return from_here(httpx.URL(os.environ["NIGHT_URL"]), settings)


if __name__ == "__main__":
    for name, value in {
        # All who use one lab would otherwise share its folder, as if they sat at one machine.
        "cockpit.engine.connection.StateFolders": lambda *_: StateFolders.for_server("lab"),
        "cockpit.engine.service_probes.lab_vantage": at_the_tests_server,
        "cockpit.actions.maintenance.restart.WATCH_SECONDS": float(os.environ["NIGHT_WATCH"]),
        "cockpit.actions.maintenance.restart._ASK_GAP": 0.2,
        "cockpit.actions.maintenance.custody._HEARTBEAT_SECONDS": 0.5,
        "cockpit.analysis.window.recent_loss._CLEAR_SECONDS": 1,
    }.items():
        patch(name, value).start()
    start()
