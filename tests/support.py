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


async def run(*command, stdin="", env=None, timeout=2 * LONGEST_WAIT):
    process = await asyncio.create_subprocess_exec(
        *map(str, command), stdin=PIPE, stdout=PIPE, stderr=PIPE, env={**os.environ, **(env or {})}
    )
    try:
        out, err = await asyncio.wait_for(process.communicate(stdin.encode()), timeout)
    finally:
        if process.returncode is None:
            process.kill()
    return Ran(process.returncode, out.decode(), err.decode())


async def cockpit(*words, **options):
    """Runs the real command line. No input may ever end in a traceback."""
    options["env"] = {"COCKPIT_ASCII": "0", "PYTHONUTF8": "1", **options.get("env", {})}
    ran = await run(sys.executable, "-m", "cockpit", *words, **options)
    assert "Traceback" not in ran.err, ran.err
    ran.err = re.sub(r"(?m)^Still working after .*\n", "", ran.err)  # these depend on the machine's speed
    return ran


async def kubectl(lab, *words, **options):
    """The lab's own kubectl, which must succeed."""
    cache = lab.kubeconfig.parent / "kubectl-cache"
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
