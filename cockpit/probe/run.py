"""Defines what passes between a running source of requests and whoever started it."""

import asyncio
from collections.abc import Awaitable, Callable

from cockpit.model.probing import Result, VantagePoint
from cockpit.model.record import record


@record
class Run:
    """A vantage calls `started` once it is in place, reports results, and winds down when `stop` is set."""

    started: Callable[[VantagePoint], None]
    report: Callable[[Result], None]
    stop: asyncio.Event


Vantage = Callable[[Run], Awaitable[None]]
