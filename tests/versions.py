"""Runs the tests that need a cluster on several of conda-forge's versions of Kubernetes: `make versions`."""

import asyncio
import os
import subprocess
import sys

import rattler

from cockpit.lab import binaries, conda


async def latest(series):
    """The last release of a series such as 1.29, or of all."""
    spec = "kubernetes-server" if series == "newest" else f"kubernetes-server={series}"
    found = await rattler.Gateway().query([conda.CHANNEL], conda.platforms()[:1], [spec], recursive=False)
    versions = [record.version for records in found for record in records]
    if not versions:
        sys.exit(f"conda-forge has no Kubernetes {series} for this computer")
    return str(max(versions))


def main(series, *pytest_arguments):
    passed = {}
    for version in dict.fromkeys(asyncio.run(latest(each)) for each in series.split()):
        print(f"Kubernetes {version}", flush=True)
        environment = {**os.environ, "COCKPIT_LAB_BINARIES": str(binaries.fetch(version, print))}
        command = [sys.executable, "-m", "pytest", "-m", "cluster", *pytest_arguments]
        passed[version] = subprocess.run(command, env=environment).returncode == 0
    for version, good in passed.items():
        print(f"Kubernetes {version}: {'passed' if good else 'FAILED'}")
    sys.exit(0 if all(passed.values()) else 1)


if __name__ == "__main__":
    main(*sys.argv[1:])
