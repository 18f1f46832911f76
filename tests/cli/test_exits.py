"""Exit 1 means "no" and 0 means "fine", so nothing else may end with either."""

import gzip
import os
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from cockpit.__main__ import start
from cockpit.cli.main import execute
from cockpit.journal import recording
from cockpit.journal.events import Noted
from cockpit.kube.client import Client
from cockpit.kube.kubeconfig import Context
from cockpit.kube.paths import path
from cockpit.model.errors import Unreachable
from cockpit.system.debug_log import logging_to
from tests.kube.configs import write
from tests.probe.server import refusing, serving
from tests.support import LONGEST_WAIT, child, cockpit, run, until, without_progress

FIXTURE = Path(__file__).parents[1] / "fixtures" / "recording-format-1.jsonl.gz"
PRINTING = [
    "predict --replicas 3 --value 57 --target 50",
    "predict --replicas 3 --value 57 --target 50 -o json",
    f"report {FIXTURE}",
    "--version",
]
ENDLESS = """
import sys
from cockpit.cli import predict
def calculate(*_):
    print("busy", flush=True)
    while True:
        pass
predict.calculate = calculate
from cockpit.cli.main import main
main()
"""


def started(words, **streams):
    command = [sys.executable, "-m", "cockpit", *shlex.split(words)]
    ran = subprocess.run(command, stderr=subprocess.PIPE, text=True, timeout=LONGEST_WAIT, **streams)
    ran.stderr = without_progress(ran.stderr)
    return ran


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
@pytest.mark.parametrize("words", PRINTING)
def test_a_full_disk_is_named(words):
    with open("/dev/full", "w") as full:
        ran = started(words, stdout=full, env={**os.environ, "PYTHONUNBUFFERED": ""})
    assert (ran.returncode, ran.stderr) == (3, "cockpit: cannot write the output: No space left on device\n")


@pytest.mark.parametrize("words", PRINTING[:3])
def test_a_reader_that_has_left_ends_it_quietly(words):
    reading, writing = os.pipe()
    os.close(reading)
    ran = started(words, stdout=writing)
    os.close(writing)
    assert (ran.returncode, ran.stderr) == (128 + signal.SIGPIPE, "")


@pytest.mark.parametrize(
    "words",
    ["run 1 --record ''", "--record ''", "--scenario ''", "report ''", "replay ''", "check --debug-log ''"],
)
def test_an_empty_file_name_is_refused(words, capsys):
    assert execute(shlex.split(words)) == 2
    assert "name is empty" in capsys.readouterr().err


def test_a_recording_that_lost_its_first_events_is_no_empty_report(tmp_path, capsys):
    header, *events = gzip.decompress(FIXTURE.read_bytes()).splitlines(keepends=True)
    (file := tmp_path / "cut.jsonl").write_bytes(b"".join([header, *events[3:]]))
    assert execute(["report", str(file)]) == 2
    assert "lost its first events" in capsys.readouterr().err
    file.write_bytes(b"".join([header, *events[3:], *events]))
    assert execute(["report", str(file)]) == 0
    assert "leaves out its first workload" in capsys.readouterr().err


def test_a_fault_of_our_own_is_called_that(monkeypatch, capsys, tmp_path):
    monkeypatch.setattr("cockpit.cli.predict.calculate", lambda *_: {}["hunter" + "2"])
    assert execute([*PRINTING[0].split(), "--debug-log", str(tmp_path / "log")]) == 3
    assert "internal error: KeyError" in capsys.readouterr().err
    noted = (tmp_path / "log").read_text()
    assert ("KeyError was raised" in noted, "predict.py" in noted, "hunter2" in noted) == (True, True, False)


def laughs(merged):
    rows = ["a0: &a0 {x: 1, y: 2}"]
    for level in range(1, 30):
        aliases = ", ".join([f"*a{level - 1}"] * 9)
        rows.append(f"a{level}: &a{level} " + (f"{{<<: [{aliases}]}}" if merged else f"[{aliases}]"))
    return "\n".join([*rows, "current-context: *a29"]).encode()


@pytest.mark.parametrize(
    ("content", "limit"),
    [
        (lambda: laughs(merged=False), "1,000,000 values"),
        (lambda: laughs(merged=True), "1,000,000 values"),
        (lambda: b"current-context: &loop [*loop]", "1,000,000 values"),
        (lambda: b"- " * 500, "100 levels"),
        (lambda: b"#" * (33 << 20), "32 MiB"),
    ],
)
def test_a_kubeconfig_past_a_limit_is_refused(tmp_path, capsys, content, limit):
    (tmp_path / "config").write_bytes(content())
    assert execute(["status", "web", "--kubeconfig", str(tmp_path / "config")]) == 2
    assert f"limit of {limit}" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("mebibyte", "times", "limit"),
    [
        (b" " * (1 << 20), 65, "line longer than the limit of 64 MiB"),
        (b"\n" * (1 << 20), 5, "5,000,000 lines"),
        (b"{}," * (1 << 18), 8, "2,000,000 lists and objects"),
        (b" " * (1 << 20) + b"\n", 1025, "1,024 MiB"),
    ],
    ids=["line", "lines", "collections", "bytes"],
)
def test_a_recording_past_a_limit_is_refused(tmp_path, capsys, mebibyte, times, limit):
    (file := tmp_path / "large.jsonl.gz").write_bytes(FIXTURE.read_bytes() + gzip.compress(mebibyte) * times)
    assert execute(["report", str(file)]) == 2
    assert limit in capsys.readouterr().err


@pytest.mark.parametrize("words", ["report /dev/zero", "status web --kubeconfig /dev/zero", "run /dev/zero"])
def test_a_file_with_no_end_is_refused(words, capsys):
    assert execute(words.split()) == 2
    assert "the limit of" in capsys.readouterr().err


def test_a_recording_stops_before_it_is_too_large_to_open(tmp_path, monkeypatch):
    monkeypatch.setattr(recording, "MOST_LINES", 3)
    with recording.Recorder(tmp_path / "r.jsonl") as record:
        warnings = [record(at, Noted("x")) for at in range(3)]
    assert ["size limit" in warning for warning in warnings] == [False, False, True]
    assert len(recording.read_recording(tmp_path / "r.jsonl").events) == 2


async def test_a_recording_can_be_piped_in():
    ran = await run("sh", "-c", f'cat "{FIXTURE}" | "{sys.executable}" -m cockpit report /dev/stdin')
    assert (ran.code, "What did each update lose?" in ran.out) == (0, True)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_a_command_that_never_stops_computing(number):
    command = [sys.executable, "-c", ENDLESS, *PRINTING[0].split()]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as process:
        try:
            assert process.stdout.readline() == "busy\n"
            process.send_signal(number)
            assert process.wait(15) == 128 + number  # before the last resort, which comes after 20 s
        finally:
            process.kill()
        assert "Traceback" not in process.stderr.read()


async def test_ctrl_c_waits_for_no_hanging_request_and_says_that_it_left_them_out():
    async with serving("hang") as books:
        words = ["-m", "cockpit", "probe", books.url, "--duration", "5m", "--timeout", "5m"]
        async with child(sys.executable, *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            await until(lambda: len(books.requests) > 3)
            process.send_signal(signal.SIGINT)
            _, complaint = await process.communicate()
    assert (process.returncode, b"was stopped before the reply came" in complaint) == (3, True)


@pytest.mark.skipif(sys.platform != "linux", reason="reads /proc")
async def test_ctrl_c_waits_for_the_last_results_of_a_prober_that_is_held_up():
    async with serving("hang") as books:
        words = ["-m", "cockpit", "probe", books.url, "--duration", "5m", "--timeout", "5m"]
        async with child(sys.executable, *words, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
            await until(lambda: books.requests)
            prober = int(Path(f"/proc/{process.pid}/task/{process.pid}/children").read_text())
            os.kill(prober, signal.SIGSTOP)
            try:
                process.send_signal(signal.SIGINT)
                await process.stderr.readuntil(b"still putting things back")
            finally:
                os.kill(prober, signal.SIGCONT)
            _, complaint = await process.communicate()
    assert b"was stopped before the reply came" in complaint


async def test_the_debug_log_holds_requests_and_no_credential(tmp_path):
    with refusing() as url:
        server = url.replace("http://", "https://me:hunter1@")
        config = write(tmp_path / "config", {"server": server}, {"token": "hunter2"})
        words = [
            "probe",
            "svc/web",
            "-H",
            "X-Key: hunter3",
            "--path",
            "/?key=hunter4",
            "--kubeconfig",
            config,
        ]
        assert (await cockpit("--debug-log", tmp_path / "log", *words)).code == 3
    noted = (tmp_path / "log").read_text()
    assert "GET /api/v1/namespaces/shop/services/web failed" in noted
    assert ("hunter" in noted, (tmp_path / "log").stat().st_mode & 0o777) == (False, 0o600)


async def test_the_debug_log_leaves_out_a_path_that_goes_through_the_proxy(tmp_path):
    with refusing() as url, logging_to(tmp_path / "log"), pytest.raises(Unreachable):
        await Client(Context("c", "shop", {"server": url}, {})).get(
            path("Service", "shop", "web", "proxy") + "/hunter"
        )
    assert "/services/web/proxy/... failed" in (tmp_path / "log").read_text()


def test_ctrl_c_during_the_imports_is_no_traceback(monkeypatch):
    class Interrupted:
        def __getattr__(self, _):
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(SystemExit, match="130"):
        patch.setitem(sys.modules, "cockpit.cli.main", Interrupted())
        start()
