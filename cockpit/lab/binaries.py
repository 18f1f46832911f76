"""Finds the control plane's programs: from conda-forge the first time, or from PATH where it has none.

Each program is chosen on its own. The first choice is conda-forge's build for this computer, of the wanted
version or else the nearest later one. On an Arm Mac, the second is the Intel build, which needs Rosetta. The
last is PATH. For any computer but x86-64 Linux, only the choice is tested, against a stand-in channel.
"""

import asyncio
import fcntl
import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import Future
from pathlib import Path

from cockpit.lab import conda
from cockpit.lab.folders import cache_folder
from cockpit.model.errors import BadInput, Unreachable
from cockpit.model.text import listing

KUBERNETES_VERSION = "1.34.3"
ETCD_VERSION = "3.4.16"
# Each program that the lab needs, and the package that holds it.
PROGRAMS = {
    "etcd": "etcd",
    "kube-apiserver": "kubernetes-server",
    "kube-controller-manager": "kubernetes-server",
    "kube-scheduler": "kubernetes-server",
}

_WAY_FORWARD = f"name a folder that holds {listing(PROGRAMS, None)} with --lab-binaries"
_HOW_TO_GET = {
    "etcd": "Install etcd with `brew install etcd` or `apt install etcd-server`.",
    "kubernetes-server": (
        "Kubernetes's programs for Linux are at https://kubernetes.io/releases/download/; "
        "for a Mac, build them from its source."
    ),
}


def locate(named: Path | None, progress: Callable[[str], None]) -> Path:
    """Return a folder that holds every one of PROGRAMS."""
    if chosen := named or os.environ.get("COCKPIT_LAB_BINARIES"):
        folder = Path(chosen).expanduser().absolute()
        if missing := _missing(folder):
            raise BadInput(f"{folder} has no executable {listing(missing, None)}; {_WAY_FORWARD}")
        return folder
    return fetch(KUBERNETES_VERSION, progress)


def fetch(version: str, progress: Callable[[str], None]) -> Path:
    """Return the cache's folder of programs for that version of Kubernetes, filling it if need be."""
    platform = next(iter(conda.platforms()), "-".join(conda.computer()))
    prefix = cache_folder() / f"kubernetes-{version}-{platform}"
    if _missing(prefix / "bin"):
        try:
            _fetch_once(version, prefix, progress)
        except OSError as error:
            raise Unreachable(
                f"cannot write to the cache: {error}; point XDG_CACHE_HOME elsewhere"
            ) from error
    return prefix / "bin"


def _missing(folder: Path) -> list[str]:
    return [name for name in PROGRAMS if not shutil.which(folder / name)]


def _fetch_once(version: str, prefix: Path, progress: Callable[[str], None]) -> None:
    """Install beside the prefix and rename, so that the prefix is whole or absent."""
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with (prefix.parent / "download.lock").open("w") as lock:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            progress("waiting for another lab's download")
            fcntl.flock(lock, fcntl.LOCK_EX)
        if not _missing(prefix / "bin"):
            return
        for leftover in (prefix, *prefix.parent.glob("partial-*")):
            shutil.rmtree(leftover, ignore_errors=True)
        staging = Path(tempfile.mkdtemp(prefix="partial-", dir=prefix.parent))
        try:
            for name, program in _download(version, staging, progress).items():
                progress(f"using {program}, as conda-forge has no {name} for this computer")
                (staging / "prefix" / "bin").mkdir(parents=True, exist_ok=True)
                (staging / "prefix" / "bin" / name).symlink_to(program)
            (staging / "prefix").rename(prefix)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _download(version: str, staging: Path, progress: Callable[[str], None]) -> dict[str, Path]:
    outcome: Future[dict[str, Path]] = Future()

    def work() -> None:
        try:
            outcome.set_result(asyncio.run(_install(version, staging, progress)))
        except Exception as error:  # rattler's errors share no base class
            outcome.set_exception(error)

    # The caller may have an event loop running, so this needs a thread. Ctrl-C does not wait for a daemon.
    threading.Thread(target=work, daemon=True).start()
    error = outcome.exception()
    if error and not isinstance(error, Unreachable):
        reason = (str(error).strip() or "timed out").splitlines()[0][:160]
        raise Unreachable(
            f"cannot fetch Kubernetes from conda-forge ({reason}). "
            f"Check the network and try again, or {_WAY_FORWARD}"
        ) from error
    return outcome.result()


async def _install(version: str, staging: Path, progress: Callable[[str], None]) -> dict[str, Path]:
    """Install what conda-forge has, and return the other programs' places on PATH."""
    progress("looking for Kubernetes and etcd on conda-forge")
    wanted = {"kubernetes-server": version, "kubernetes-client": version, "etcd": ETCD_VERSION}
    records = await conda.choose(wanted, staging)
    builds = {record.name.normalized: record for record in records}
    # Asked first, so that nobody waits for a download that cannot be used.
    borrowed = _from_path([name for name, package in PROGRAMS.items() if package not in builds])
    if records:
        names = [
            f"{name} {builds[name].version} ({builds[name].subdir})" for name in wanted if name in builds
        ]
        megabytes = sum(record.size or 0 for record in records) / 1e6
        progress(f"fetching {listing(names, None)}: {megabytes:.0f} MB, once")
        await conda.install(records, staging / "prefix", staging)
    return borrowed


def _from_path(programs: Sequence[str]) -> dict[str, Path]:
    found = {name: Path(place).absolute() for name in programs if (place := shutil.which(name))}
    if missing := [name for name in programs if name not in found]:
        system, processor = conda.computer()
        advice = " ".join(dict.fromkeys(_HOW_TO_GET[PROGRAMS[name]] for name in missing))
        raise Unreachable(
            f"the lab needs {listing(missing, None)}: conda-forge has no build for this computer "
            f"({system} on {processor}), and there is none on PATH. {advice} "
            "Then start the lab again, or name a folder that holds all its programs with --lab-binaries"
        )
    return found
