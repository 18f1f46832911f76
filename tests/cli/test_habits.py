"""Completion, and kubectl's --request-timeout."""

import asyncio
import shutil

import pytest

from tests.kube.configs import write
from tests.support import cockpit, run

ASK_BASH = """
source "$1"; shift
COMP_WORDS=("$@"); COMP_CWORD=$(($# - 1))
_shtab_cockpit; echo "${COMPREPLY[@]}"
"""


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("dr", "drain"),
        ("drain --dry", "--dry-run"),
        ("status --as-g", "--as-group"),
        ("run 11", "11-blocked-drain"),
        ("help clu", "cluster"),
    ],
)
async def test_bash_completes_commands_flags_and_lessons(typed, offered, tmp_path):
    (tmp_path / "script").write_text((await cockpit("completion", "bash")).out)
    ran = await run("bash", "-c", ASK_BASH, "bash", tmp_path / "script", "cockpit", *typed.split())
    assert ran.out.split() == [offered], ran.err


@pytest.mark.parametrize("shell", ["zsh", "fish"])
async def test_other_shells_get_a_script_with_every_command(shell):
    script = (await cockpit("completion", shell)).out
    assert "resume-rollout" in script and "request-timeout" in script
    if shutil.which(shell):
        assert (await run(shell, "-n", stdin=script)).code == 0


async def test_a_request_timeout_ends_the_wait_for_a_silent_server(tmp_path):
    asked = []

    async def listen_only(reader, writer):
        asked.append(await reader.readline())
        await reader.read()
        writer.close()

    async with await asyncio.start_server(listen_only, "127.0.0.1", 0) as server:
        file = write(
            tmp_path / "config", {"server": f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"}, {}
        )
        # On a busy machine, a short time can be up before the request has been written.
        for seconds in (0.5, 2, 8, 32):
            limit = f"{seconds * 1000:g}ms"
            ran = await cockpit("status", "deploy/web", "--kubeconfig", file, "--request-timeout", limit)
            assert (ran.code, "--request-timeout" in ran.err) == (3, True), ran.err
            if told_the_server := any(f"timeout={seconds}s".encode() in line for line in asked):
                break
    assert told_the_server, asked
