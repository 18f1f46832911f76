"""Drives the real app by its keys, and reads its screen."""

import asyncio
import re
from collections import deque
from contextlib import asynccontextmanager

from textual._context import visible_screen_stack

from cockpit.engine.live import LiveEngine
from cockpit.model.workload import Ref
from cockpit.probe.settings import ProbeSettings, TrafficOptions
from tests.support import LONGEST_WAIT, connection_to, kubectl, until
from widgets.dialogs.base import Dialog
from widgets.live_app import LiveCockpit

WEB = Ref("Deployment", "shop", "web")
_MOMENT_GAP = 0.5


class User:
    def __init__(self, app, pilot):
        self.app, self.pilot, self.engine = app, pilot, app.engine
        self._moments = deque()  # These are the engine's Snapshots since the last key.
        self._noted_at = 0

    def note_moment(self):
        if (now := self.engine.now()) - self._noted_at >= _MOMENT_GAP:
            self._moments.append(self.engine.snapshot)
            self._noted_at = now

    @property
    def screen(self):
        # Without this, a reading that comes before Textual's own paint leaves all blank behind a dialog.
        visible_screen_stack.set(self.app._background_screens)
        return "\n".join(strip.text for strip in self.app.screen._compositor.render_strips())

    async def sees(self, *patterns, timeout=LONGEST_WAIT):
        """Waits until all the patterns are on the screen at once, and returns the first one's match."""

        def showing():
            assert self.app.failure is None
            screen = self.screen
            found = [re.search(pattern, screen) for pattern in patterns]
            return all(found) and found[0]

        try:
            return await until(showing, timeout)
        except TimeoutError:
            raise AssertionError(f"{patterns} never showed on:\n{self.screen}") from None

    async def glimpses(self, *patterns):
        """Waits for a state that passes by itself, and that a busy machine may be too slow to paint.

        It has the app paint each moment since the last key in turn, until the patterns show.
        """

        async def showing():
            if self._moments:
                self.app.held = self._moments.popleft()
                self.app.paint()
                await self.pilot.pause(0)
            screen = self.screen
            return all(re.search(pattern, screen) for pattern in patterns)

        try:
            await until(showing, every=0.02)
        except TimeoutError:
            raise AssertionError(
                f"{patterns} never showed, and the last moment was:\n{self.screen}"
            ) from None
        finally:
            self.app.held = None
            self.app.paint()

    def _is_ready_for_a_key(self):
        """`screen` can have a dialog's text before a user could see it, and a y is then typed ahead."""
        top = self.app.screen
        return top.shown_at is not None if isinstance(top, Dialog) else not self.app.keys_must_wait()

    async def presses(self, *keys, then=()):
        # Pilot's own press waits for the CPU to fall idle, which a live screen may never do.
        for key in keys:
            await until(self._is_ready_for_a_key, every=0.02)
            self._moments.clear()
            self.app.simulate_key(key)
            await self.pilot.pause(0.05)
        await self.sees(*([then] if isinstance(then, str) else then or [""]))

    async def types(self, text):
        await until(lambda: self._is_ready_for_a_key() and self.app.focused is not None)
        await self.pilot.press(*text)

    async def confirms(self, *patterns):
        await self.sees("y confirm", *patterns)
        await self.presses("y")


async def get(lab, *words):
    return (await kubectl(lab, "get", *words, "-o", "json")).json


async def pick_node(user, key, name):
    await user.presses(key, then="which node")
    await user.types(name)
    await user.presses("enter")


@asynccontextmanager
async def running(app, size, notifications=True):
    async with app.run_test(size=size, notifications=notifications) as pilot:
        yield User(app, pilot)
    if app.failure:
        raise app.failure


@asynccontextmanager
async def cockpit_on(
    lab, size=(160, 48), probing=False, record=None, scenario=None, target=WEB, reply_timeout=10, **options
):
    async with connection_to(lab, **options) as connection, LiveEngine(connection, record) as engine:
        engine.reads_usage = True
        if target:
            await engine.follow(target)
        app = LiveCockpit(
            engine,
            TrafficOptions(settings=ProbeSettings(timeout=reply_timeout), at_once=probing),
            scenario=scenario,
        )
        try:
            async with running(app, size) as user:
                engine.listeners.append(user.note_moment)
                yield user
        finally:
            await asyncio.shield(app.wind_down())
