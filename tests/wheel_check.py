"""Installs the wheel elsewhere, opens `cockpit lab` in a pseudo-terminal, and leaves it in three ways."""

import fcntl
import os
import pty
import select
import signal
import struct
import subprocess
import sys
import tempfile
import termios
import time
from pathlib import Path

WANTED = (b"HPA", b"Spread", b"Rollout", b"PDB", b"Probe", b"Running", b"lost of")
LEAVE_ALTERNATE_SCREEN = b"\x1b[?1049l"


def read_until(terminal, done, seconds):
    seen, deadline = b"", time.monotonic() + seconds
    while not done(seen):
        assert time.monotonic() < deadline, seen[-2000:].decode(errors="replace")
        if select.select([terminal], [], [], 0.2)[0]:
            seen += os.read(terminal, 65536)
    return seen


def open_and_leave(program, folder, way):
    child, terminal = pty.fork()
    if not child:
        os.chdir(folder)
        fcntl.ioctl(0, termios.TIOCSWINSZ, struct.pack("4H", 24, 80, 0, 0))
        os.execve(
            program, [program, "lab"], {**os.environ, "TMPDIR": folder, "COCKPIT_LAB_HOME": f"{folder}/labs"}
        )
    try:
        read_until(terminal, lambda seen: all(word in seen for word in WANTED), 300)
        assert list(Path(folder).glob("cockpit-lab-*"))
        if way:
            os.write(terminal, way)
            read_until(terminal, lambda seen: LEAVE_ALTERNATE_SCREEN in seen, 30)
        else:
            os.close(terminal)  # as a dropped ssh link does
        deadline = time.monotonic() + 30
        while not (ended := os.waitpid(child, os.WNOHANG))[0]:
            assert time.monotonic() < deadline, "the cockpit did not end"
            time.sleep(0.1)
    except BaseException:
        os.kill(child, signal.SIGKILL)
        raise
    assert os.waitstatus_to_exitcode(ended[1]) == (0 if way else 129), ended
    assert not list(Path(folder).glob("cockpit-lab-*")), "the lab was left behind"


def main():
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder], check=True)
        subprocess.run([sys.executable, "-m", "venv", f"{folder}/env"], check=True)
        subprocess.run(
            [f"{folder}/env/bin/pip", "install", "--quiet", *Path(folder).glob("*.whl")], check=True
        )
        listed = subprocess.check_output([f"{folder}/env/bin/kubectl-cockpit", "scenarios"], cwd=folder)
        assert len(listed.splitlines()) == 16
        for way in (b"q", b"\x03", None):
            open_and_leave(f"{folder}/env/bin/cockpit", folder, way)
    print("the wheel opens the lab, and q, Ctrl-C and a hang-up each end it")


if __name__ == "__main__":
    main()
