"""Programs from conda-forge that tests run. Each is fetched once, into the lab's cache."""

import asyncio
import shutil
import tempfile
from pathlib import Path

from cockpit.lab import conda
from cockpit.lab.folders import cache_folder


def from_conda(package, oldest):
    """Returns the folder of the package's programs."""
    prefix = cache_folder() / package
    if not prefix.exists():
        prefix.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=prefix.parent) as staging:
            records = asyncio.run(conda.choose({package: oldest}, Path(staging)))
            asyncio.run(conda.install(records, Path(staging, "prefix"), Path(staging)))
            shutil.move(Path(staging, "prefix"), prefix)
    return prefix / "bin"
