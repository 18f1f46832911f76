"""The tests' own helpers leave no process behind."""

import os

import pytest

from tests.support import all_of, run, until


async def test_a_failure_ends_the_processes_that_run_beside_it(tmp_path):
    file = tmp_path / "pid"

    async def fails():
        await until(lambda: file.exists() and file.read_text())
        raise LookupError

    with pytest.raises(LookupError):
        await all_of(run("sh", "-c", f"echo $$ > {file}; exec sleep 600"), fails())
    with pytest.raises(ProcessLookupError):
        os.kill(int(file.read_text()), 0)
