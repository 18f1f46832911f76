"""Finds the control plane's programs, fetching them from conda-forge the first time."""

import asyncio
import fcntl
import os
import platform
import shutil
import sys
import tempfile
import threading
from collections.abc import Callable
from concurrent.futures import Future
from pathlib import Path

from cockpit.lab.folders import cache_folder
from cockpit.model.errors import BadInput, Unreachable

KUBERNETES_VERSION = "1.34.3"
ETCD_VERSION = "3.4.16"
PROGRAMS = ("etcd", "kube-apiserver", "kube-controller-manager", "kube-scheduler")

_PACKAGES = (
    f"kubernetes-server=={KUBERNETES_VERSION}",
    f"kubernetes-client=={KUBERNETES_VERSION}",
    f"etcd=={ETCD_VERSION}",
)
_PLATFORMS = {
    ("linux", "x86_64"): "linux-64",
    ("linux", "aarch64"): "linux-aarch64",
    ("linux", "ppc64le"): "linux-ppc64le",
    ("darwin", "x86_64"): "osx-64",
    ("darwin", "arm64"): "osx-arm64",
}
_SOLVE_SECONDS = 180
_DOWNLOAD_SECONDS = 3600
_WAY_FORWARD = f"name a folder that holds {', '.join(PROGRAMS)} with --lab-binaries"


def locate(named: Path | None, progress: Callable[[str], None]) -> Path:
    """Return a folder that holds every one of PROGRAMS."""
    if chosen := named or os.environ.get("COCKPIT_LAB_BINARIES"):
        folder = Path(chosen).expanduser().absolute()
        if missing := _missing(folder):
            raise BadInput(f"{folder} has no executable {', '.join(missing)}; {_WAY_FORWARD}")
        return folder

    subdir = _PLATFORMS.get((sys.platform, platform.machine()))
    if subdir is None:
        raise Unreachable(
            f"the lab has no download for {sys.platform} on {platform.machine()}; {_WAY_FORWARD}"
        )
    prefix = cache_folder() / f"kubernetes-{KUBERNETES_VERSION}-{subdir}"
    if _missing(prefix / "bin"):
        try:
            _fetch_once(prefix, progress)
        except OSError as error:
            raise Unreachable(
                f"cannot write to the cache: {error}; point XDG_CACHE_HOME elsewhere"
            ) from error
    return prefix / "bin"


def _missing(folder: Path) -> list[str]:
    return [name for name in PROGRAMS if not shutil.which(folder / name)]


def _fetch_once(prefix: Path, progress: Callable[[str], None]) -> None:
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
        progress(f"fetching Kubernetes {KUBERNETES_VERSION} and etcd from conda-forge (115 MB, once)")
        staging = Path(tempfile.mkdtemp(prefix="partial-", dir=prefix.parent))
        try:
            _download(staging)
            (staging / "prefix").rename(prefix)
        finally:
            shutil.rmtree(staging, ignore_errors=True)


def _download(staging: Path) -> None:
    outcome: Future[None] = Future()

    def work() -> None:
        try:
            outcome.set_result(asyncio.run(_install(staging)))
        except Exception as error:  # rattler's errors share no base class
            outcome.set_exception(error)

    # A thread, as the caller may have an event loop running; a daemon, so that Ctrl-C need not wait.
    threading.Thread(target=work, daemon=True).start()
    if error := outcome.exception():
        reason = (str(error).strip() or "timed out").splitlines()[0][:160]
        raise Unreachable(
            f"cannot fetch Kubernetes from conda-forge ({reason}). "
            f"Check the network and try again, or {_WAY_FORWARD}"
        ) from error


async def _install(staging: Path) -> None:
    import rattler  # large, and needed only once

    async with asyncio.timeout(_SOLVE_SECONDS):
        records = await rattler.solve(
            ["conda-forge"],
            _PACKAGES,
            gateway=rattler.Gateway(cache_dir=staging / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    # The server package pulls in the kubelet and kube-proxy, which the lab never runs.
    wanted = [record for record in records if record.name.normalized != "kubernetes-node"]
    async with asyncio.timeout(_DOWNLOAD_SECONDS):
        await rattler.install(
            wanted, staging / "prefix", cache_dir=staging / "packages", show_progress=sys.stderr.isatty()
        )
