"""Installs the wheel elsewhere, opens `cockpit lab` in a pseudo-terminal, and leaves it in three ways."""

import asyncio
import signal
import subprocess
import sys
import tempfile
from pathlib import Path

from tests.support import until
from tests.terminal import Terminal

WANTED = ("HPA", "Spread", "Rollout", "PDB", "Probe", "2/2 ready", "requests were lost")


async def open_and_leave(program, folder, way):
    env = {"TMPDIR": folder, "COCKPIT_LAB_HOME": f"{folder}/labs"}
    with Terminal(program, "lab", env=env, size=(80, 24), cwd=folder) as terminal:
        await terminal.shows(*WANTED, timeout=300)
        assert list(Path(folder).glob("cockpit-lab-*"))
        terminal.type(way) if way else terminal.hang_up()
        assert await terminal.ends() == (0 if way else 129)
        await until(lambda: not way or terminal.restored)  # Its last output may not have been read yet.
    assert not list(Path(folder).glob("cockpit-lab-*")), "the lab was left behind"


def main():
    for number in (signal.SIGHUP, signal.SIGINT):  # Under nohup or `&`, the cockpit would ignore them.
        if signal.getsignal(number) == signal.SIG_IGN:
            signal.signal(number, lambda *_: None)
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder], check=True)
        subprocess.run([sys.executable, "-m", "venv", f"{folder}/env"], check=True)
        subprocess.run(
            [f"{folder}/env/bin/pip", "install", "--quiet", *Path(folder).glob("*.whl")], check=True
        )
        for command, files in (
            ("scenarios", "scenarios/*.yaml"),
            ("exercises", "scenarios/exercises/*.yaml"),
        ):
            listed = subprocess.check_output([f"{folder}/env/bin/kubectl-cockpit", command], cwd=folder)
            assert len(listed.splitlines()) == len(list(Path(__file__).parents[1].glob(files))) > 0
        for way in ("q", "\x03", None):
            asyncio.run(open_and_leave(f"{folder}/env/bin/cockpit", folder, way))
    print("the wheel opens the lab, and q, Ctrl-C and a hang-up each end it")


if __name__ == "__main__":
    main()
