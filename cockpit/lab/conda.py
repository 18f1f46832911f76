"""Chooses conda-forge's builds of Kubernetes and etcd for this computer, and installs them."""

from __future__ import annotations

import asyncio
import platform
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:  # rattler is large and needed only once, so each function imports it
    from rattler import RepoDataRecord

CHANNEL = "conda-forge"

# The conda platforms whose programs a computer can run, best first.
_PLATFORMS = {
    ("Linux", "x86_64"): ("linux-64",),
    ("Linux", "aarch64"): ("linux-aarch64",),
    ("Linux", "ppc64le"): ("linux-ppc64le",),
    ("Darwin", "x86_64"): ("osx-64",),
    ("Darwin", "arm64"): ("osx-arm64", "osx-64"),  # the second through Rosetta
}
_SOLVE_SECONDS = 180
_DOWNLOAD_SECONDS = 3600


def computer() -> tuple[str, str]:
    """Return the names of the operating system and the processor."""
    # An Intel Python on an Arm Mac is told x86_64, but the kernel's own version gives it away.
    if platform.system() == "Darwin" and "ARM64" in platform.version():
        return "Darwin", "arm64"
    return platform.system(), platform.machine()


def platforms() -> tuple[str, ...]:
    return _PLATFORMS.get(computer(), ())


async def choose(oldest: dict[str, str], cache: Path) -> list[RepoDataRecord]:
    """Return each package at the given version or the nearest later one, with what it depends on.

    They are solved one by one, as a platform may have one and lack another. One with no build is left out.
    """
    import rattler
    from rattler.exceptions import SolverError

    gateway = rattler.Gateway(cache_dir=cache / "index")
    chosen: dict[str, RepoDataRecord] = {}
    async with asyncio.timeout(_SOLVE_SECONDS):
        for package, version in oldest.items():
            for name in platforms():
                try:
                    records = await rattler.solve(
                        [CHANNEL],
                        [f"{package}>={version}"],
                        gateway=gateway,
                        platforms=[rattler.Subdir(name), rattler.Subdir("noarch")],
                        virtual_packages=rattler.VirtualPackage.detect(),
                        strategy="lowest-direct",
                    )
                except SolverError:
                    continue
                chosen = {record.name.normalized: record for record in records} | chosen
                break
    # The server package pulls in the kubelet and kube-proxy, which the lab never runs.
    return [record for name, record in chosen.items() if name != "kubernetes-node"]


async def install(records: Sequence[RepoDataRecord], prefix: Path, cache: Path) -> None:
    import rattler

    async with asyncio.timeout(_DOWNLOAD_SECONDS):
        # One more at a time: after a failure, rattler would go on unpacking the others while we clean up.
        for number in range(1, len(records) + 1):
            await rattler.install(
                list(records[:number]),
                prefix,
                cache_dir=cache / "packages",
                show_progress=sys.stderr.isatty(),
            )
