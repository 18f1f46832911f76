"""Helpers shared by the tests."""

import asyncio
import inspect
import json
import os
import re
import sys
import time
from asyncio.subprocess import PIPE
from contextlib import asynccontextmanager
from dataclasses import dataclass

from cockpit.engine.connection import Connection
from cockpit.system.tasks import to_the_end, together

# The seconds after which a wait fails its test. No passing test comes near this, even on a busy machine.
LONGEST_WAIT = 120


async def until(condition, timeout=LONGEST_WAIT, every=0.1):
    """Waits for a sync or async condition to hold, and returns its value."""
    deadline = time.monotonic() + timeout
    while True:
        value = condition()
        if inspect.isawaitable(value):
            value = await value
        if value:
            return value
        if time.monotonic() > deadline:
            source = inspect.getsource(getattr(condition, "func", condition))  # a partial has none of its own
            raise TimeoutError(f"not within {timeout} s: {source.strip()}")
        await asyncio.sleep(every)


@dataclass
class Ran:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


async def all_of(*works):
    """Unlike `asyncio.gather`, it ends the others, and so their processes, before it raises a failure."""
    return await together(works)


@asynccontextmanager
async def child(*command, **options):
    """A process that has ended, and whose pipes are closed, however the block is left."""
    process = await asyncio.create_subprocess_exec(*map(str, command), **options)
    try:
        yield process
    finally:
        process._transport.close()  # This kills it, and closes pipes that its own children may still hold.
        await to_the_end(process.wait())


async def run(*command, stdin="", env=None, timeout=2 * LONGEST_WAIT):
    env = {**os.environ, **(env or {})}
    async with (
        child(*command, stdin=PIPE, stdout=PIPE, stderr=PIPE, env=env) as process,
        asyncio.timeout(timeout),
    ):
        out, err = await process.communicate(stdin.encode())
    return Ran(process.returncode, out.decode(), err.decode())


def without_progress(text):
    """Leaves out the lines that only a slow machine prints."""
    return re.sub(r"(?m)^Still working after .*\n", "", text)


def python_words(constants):
    if not constants:
        return "-m", "cockpit"
    lines = ["from unittest.mock import patch", "from cockpit.__main__ import start"]
    lines += [f"patch({name!r}, {value!r}).start()" for name, value in constants.items()]
    return "-c", "\n".join([*lines, "start()"])


async def cockpit(*words, constants=None, **options):
    """Runs the real command line. No input may ever end in a traceback.

    `constants` replaces time limits that have no flag, by their dotted names.
    """
    options["env"] = {"COCKPIT_ASCII": "0", "PYTHONUTF8": "1", **options.get("env", {})}
    ran = await run(sys.executable, *python_words(constants), *words, **options)
    assert "Traceback" not in ran.err, ran.err
    ran.err = without_progress(ran.err)
    return ran


async def kubectl(lab, *words, **options):
    """The lab's own kubectl, which must succeed."""
    cache = lab.kubeconfig.parent / "kubectl-cache"
    if "wait" in words and not any(str(word).startswith("--timeout") for word in words):
        words += (f"--timeout={LONGEST_WAIT}s",)  # By itself it gives up after 30 s.
    ran = await run(lab.kubectl, "--kubeconfig", lab.kubeconfig, "--cache-dir", cache, *words, **options)
    assert ran.code == 0, ran.err
    return ran


@asynccontextmanager
async def connection_to(lab, **options):
    from cockpit.kube.client import Client
    from cockpit.model.options import ClusterOptions

    client = Client.connect(ClusterOptions(kubeconfig=str(lab.kubeconfig), **options))
    try:
        yield Connection.over(client, lab)
    finally:
        await client.aclose()
