"""Opens the cockpit or k9s on a lab, each as a user has it installed, and prints their figures as ratios."""

import asyncio
import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

import yaml

from cockpit.lab.folders import cache_folder
from tests.terminal import Terminal

K9S = "k9s==0.50.18"
PROGRAMS = ("cockpit", "k9s")


def _k9s():
    import rattler

    async def install():
        records = await rattler.solve(
            ["conda-forge"], [K9S], virtual_packages=rattler.VirtualPackage.detect()
        )
        await rattler.install(records, prefix, show_progress=False)

    prefix = cache_folder() / K9S.replace("==", "-")
    if not (prefix / "bin" / "k9s").exists():
        asyncio.run(install())
    return prefix / "bin" / "k9s"


def install_cockpit(folder):
    """Apart from the development tools, which httpx would import if it found them."""
    if named := os.environ.get("COCKPIT_BENCH_PROGRAM"):
        return named
    subprocess.run([sys.executable, "-m", "venv", folder / "env"], check=True)
    subprocess.run([folder / "env/bin/pip", "install", "-qq", Path(__file__).parents[2]], check=True)
    return folder / "env/bin/cockpit"


@contextmanager
def installed():
    """Gives a function that opens one of PROGRAMS on a lab's Deployment web or, with no namespace, on all."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        commands = {
            "cockpit": [install_cockpit(folder)],
            "k9s": [_k9s(), "--splashless", "-c", "pods"],
        }
        (folder / "config.yaml").write_text("k9s:\n  skipLatestRevCheck: true\n")  # it would call GitHub
        env = dict.fromkeys(("K9S_CONFIG_DIR", "K9S_LOGS_DIR", "XDG_STATE_HOME", "KUBECACHEDIR"), name)

        def open_on(program, lab, namespace, *flags, command=None):
            # Under another name the cockpit takes the lab for any cluster, with no shortcuts.
            config = yaml.safe_load(lab.kubeconfig.read_text())
            config["contexts"][0]["name"] = config["current-context"] = "bench"
            (file := folder / "kubeconfig").write_text(yaml.safe_dump(config))
            target = ["web"] if program == "cockpit" else []
            scope = [*target, "-n", namespace] if namespace else ["-A"]
            words = [*commands[program], command] if command else commands[program]
            return Terminal(*words, *scope, "--kubeconfig", file, *flags, env=env)

        yield open_on


def compare(title, figures, limits):
    """`figures` holds a value for each program under each name. True if all ratios are in their limits."""
    print(f"\n{title:<34}{'cockpit':>9}{'k9s':>9}{'ratio':>7}  at most")
    met = True
    for name, values in figures.items():
        ours, theirs = (values[program] for program in PROGRAMS)
        limit, ratio = limits.get(name), ours / theirs
        met &= (within := limit is None or ratio <= limit)
        print(f"{name:<34}{ours:9.3g}{theirs:9.3g}{ratio:7.2f}  {limit or ''}{'' if within else '  MISSED'}")
    sys.stdout.flush()
    return met
