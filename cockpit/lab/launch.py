"""Starts a lab's keeper from the caller's process and waits until the lab reports ready."""

import json
import os
import subprocess
import sys
from collections.abc import Callable
from dataclasses import asdict
from functools import partial
from typing import IO

from cockpit.lab import control, folders
from cockpit.lab.folders import LabFolder
from cockpit.lab.processes import last_words, python_module
from cockpit.lab.settings import Settings
from cockpit.model.errors import Unreachable
from cockpit.model.record import Json

# An open stdin keeps a lab alive, so a handle that is dropped must not take it to the garbage collector.
_keepers: set[subprocess.Popen[bytes]] = set()


def launch(
    settings: Settings, progress: Callable[[str], None], original: Json | None = None
) -> tuple[LabFolder, Callable[[], None]]:
    """Return the ready lab's folder and the function that stops it."""
    try:
        folders.sweep()
        folder, claim = folders.create()
        if original:
            folder.original.write_text(json.dumps(original))
    except OSError as error:
        raise Unreachable(f"cannot make the lab's folder: {error}") from error
    with claim, folder.log("lab").open("wb") as log:
        keeper = subprocess.Popen(
            python_module("cockpit.lab.keeper", str(folder.root), json.dumps(asdict(settings))),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=log,
            cwd=folder.root,
            env=_environment(),
            pass_fds=[claim.fileno()],
            start_new_session=True,
        )
    _keepers.add(keeper)
    stop = partial(_stop, keeper, folder)
    try:
        assert keeper.stdout
        # Opened now because a failing lab removes its folder.
        with keeper.stdout, folder.log("lab").open("rb") as log:
            _await_ready(keeper.stdout, log, progress)
    except BaseException:
        stop()
        raise
    return folder, stop


def _await_ready(reports: IO[bytes], log: IO[bytes], progress: Callable[[str], None]) -> None:
    for line in reports:
        report = json.loads(line)
        control.raise_if_error(report)
        if report.get("ready"):
            return
        progress(report["progress"])
    raise Unreachable(f"the lab stopped while starting: {last_words(log.read())}")


def _stop(keeper: subprocess.Popen[bytes], folder: LabFolder) -> None:
    assert keeper.stdin
    keeper.stdin.close()
    keeper.terminate()  # a forked copy of this process may still hold the pipe
    try:
        keeper.wait(30)
    except subprocess.TimeoutExpired:
        keeper.kill()
        keeper.wait()
    _keepers.discard(keeper)
    folder.remove()


def _environment() -> dict[str, str]:
    return {
        **{name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")},
        "PYTHONPATH": os.pathsep.join(os.path.abspath(entry) for entry in sys.path),
        "COCKPIT_LAB_HOME": str(folders.register_folder()),
    }
