"""The part of the shell language that the lab's containers understand. These tests need no cluster."""

import asyncio
import subprocess
import time
from contextlib import suppress

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cockpit.lab.net.network import Destination
from cockpit.lab.node.commands import ContainerCommands, surroundings_of
from cockpit.lab.node.console import ContainerConsole
from cockpit.lab.node.log import LARGEST_LOG, ContainerLog
from cockpit.lab.node.process import Process
from cockpit.lab.node.shell import web
from cockpit.lab.node.shell.interpreter import interpret
from cockpit.lab.node.shell.surroundings import LoopPace
from cockpit.lab.node.shell.syntax import NotUnderstood
from cockpit.system.tasks import background
from tests.support import until

POD = {"metadata": {"name": "pod-1", "namespace": "class"}, "spec": {}, "status": {}}


def surroundings(routes=None, pace=None, **spec):
    def route(host, _):
        return (routes or {}).get(host)

    return surroundings_of(POD, spec, ContainerLog(), route, pace or LoopPace())


async def sh(script, **options):
    console = ContainerConsole(ContainerLog())
    code = await interpret(["/bin/sh", "-c", script], surroundings(**options), console)
    return code, console.log.text


@pytest.fixture
async def server(tmp_path_factory):
    """Starts the program of an image, and gives its process."""
    processes = []

    async def start(program, cpu_limit=0):
        processes.append(process := Process(tmp_path_factory.mktemp("s")))
        await process.start(["pod-2", program, "latest", str(cpu_limit)])
        return process

    yield start
    for process in processes:
        await process.dispose()


@pytest.mark.parametrize(
    "script",
    [
        "echo Hello from the Kubernetes cluster",
        """echo 'a;  $b' "c && d" e\\ f ';' "" x#y # a comment""",
        """a='x  y'; echo $a "$a" '$a' "${a}z" "\\$a" "it's" "\\"$a\\"" p$a"q" $unset.""",
        """a='; exit 3 "$(false)'; echo $a "$a"; b=$a; echo "$b" """,
        "false && echo no || echo yes; true || echo no; ! true; echo $?",
        "for i in 9 8 7; do echo -n $i; done; exit 42; echo no",
        "for i in $(seq 1 3) `seq 2`\ndo\n  echo $((i * 2))\ndone",
        'i=0; while [ $i -lt 3 ]; do echo "$i: $(echo "a  b")"; i=$((i+1)); done',
        "until false; do echo once; break; done >/dev/null; echo after",
        "if false; then echo a; elif test a = a; then echo b; else echo c; fi",
        "if true; then if [ ! -n '' ]; then echo a; fi fi",
        "set -e; false || true; if false; then :; fi; false && true; echo here; false; echo no",
        "sh -c 'exit 3'; echo $?; a=$(false); echo $?; a=1; echo $?; exec echo last; echo no",
        "echo a >&2; echo b 2>&1 >/dev/null; echo c \\\n d; sleep 0.01; false",
        "export A=1; sh -ec 'echo $A; false; echo no'",
        "",
    ],
)
async def test_a_script_does_what_a_real_shell_does(script):
    real = subprocess.run(["sh", "-c", script], stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True)
    assert await sh(script) == (real.returncode, real.stdout)


@pytest.mark.parametrize(
    ("script", "named"),
    [
        ("python3 app.py", "`python3 app.py`"),
        ("echo a | cat", "a pipe"),
        ("sleep 9 & wait", "a background command"),
        ("cat /etc/hostname", "the file /etc/hostname"),
        ("cat /tmp/../etc/hostname", "the file"),
        ("echo ${A:-b}", r"`\${`"),
        ("for i in {1..3}; do :; done", "{1..3}"),
        ("while true; do echo", "lacks its `done`"),
        ("echo 'a", "not closed"),
        ("curl -X POST web", "`curl -X POST web`"),
        ("sleep $((RANDOM % 5))", "RANDOM"),
        ("sleep soon", "`sleep soon`"),
        ("seq 99999999", "`seq 99999999`"),
        ("""a='sh -c "$a"'; sh -c "$a" """, "so many shells"),
        ("a=x; while true; do a=$a$a$a$a$a$a$a$a$a$a$a$a$a$a$a$a$a; done", "more than"),
        ("! " * 5000 + "true", "nested so deeply"),
    ],
    ids=lambda value: value[:30],
)
async def test_what_is_not_understood_is_named(script, named):
    with pytest.raises(NotUnderstood, match=named):
        await sh(script)


_WORDS = (
    "while until for if then elif else fi do done in ; && || ! > >> 2>&1 ' \" \\ $ $( ) $(( )) ` ${ } a a= $a"
)
_COMMANDS = "echo exit break exec export sh -c [ ] seq date + % wget curl -O -m http://[ web /tmp/a 1 ² \n \0"


@settings(max_examples=300, deadline=None)
@given(st.lists(st.sampled_from(f"{_WORDS} {_COMMANDS}".split(" ")), max_size=9), st.sampled_from([" ", ""]))
def test_any_text_ends_with_a_code_or_is_not_understood(words, joint):
    async def attempt():
        with suppress(NotUnderstood, TimeoutError):
            async with asyncio.timeout(0.2):
                assert 0 <= (await sh(joint.join(words)))[0] < 256

    asyncio.run(attempt())


async def test_files_exist_only_in_memory(tmp_path):
    path = f"/tmp/{tmp_path.name}-of-a-pod"
    code, text = await sh(f"echo a > {path}; echo b >> {path}; cat {path}; rm {path}; cat {path}")
    assert code == 1 and text.startswith("a\nb\ncat: can't open")
    (real := tmp_path / "real").write_text("the host's")
    with suppress(NotUnderstood):  # if the temporary folder is not under /tmp
        assert "the host's" not in (await sh(f"cat {real}; rm -f {real}; touch {real}.new"))[1]
    assert list(tmp_path.iterdir()) == [real]


async def test_variables_come_from_the_manifest_and_not_from_the_host(monkeypatch):
    monkeypatch.setenv("OF_THE_HOST", "x")
    env = [
        {"name": "A", "value": "1"},
        {"name": "B", "value": "$(A)2"},
        {"name": "C", "valueFrom": {"fieldRef": {"fieldPath": "metadata.namespace"}}},
        {"name": "D", "valueFrom": {"secretKeyRef": {"name": "s", "key": "k"}}},
    ]
    assert await sh("echo $B $C $HOSTNAME $(hostname) $OF_THE_HOST", env=env) == (0, "12 class pod-1 pod-1\n")
    with pytest.raises(NotUnderstood, match="a Secret"):
        await sh("echo $D", env=env)


async def test_pi_has_the_digits_of_the_example_job():
    _, text = await sh("perl -Mbignum=bpi -wle 'print bpi(2000)'")
    assert text.startswith("3.14159265358979323846") and text.endswith("4780275901\n") and len(text) == 2002


async def test_requests_reach_a_pod_and_fail_as_they_would_in_one(server):
    routes = {"web": Destination(target=(await server("httpd")).socket_path), "empty": Destination()}
    for command in ("wget -q -O- http://web", "wget -qO - web:80/", "curl -s web", "curl web -fsSL -m 99"):
        assert await sh(command, routes=routes) == (0, "<html><body><h1>It works!</h1></body></html>\n")
    assert await sh("curl -s -o /dev/null -w '%{http_code}' web/a", routes=routes) == (0, "404")
    for command, code, words in [
        ("wget -qO- web/absent", 1, "404 Not Found"),
        ("curl -f web/absent", 22, "404"),
        ("wget -qO- empty", 1, "Connection refused"),
        ("curl empty", 7, "Connection refused"),
    ]:
        ended, text = await sh(command, routes=routes)
        assert ended == code and words in text


async def test_nothing_is_dialled_but_a_pods_socket(monkeypatch):
    dialled = []
    monkeypatch.setattr(web, "dial", dialled.append)
    code, text = await sh("wget -qO- https://elsewhere.invalid")
    assert code == 1 and "bad address 'elsewhere.invalid'" in text
    assert (await sh("curl elsewhere.invalid"))[0] == 6
    assert (await sh("curl node", routes={"node": Destination(target=1)}))[0] == 7
    assert dialled == []


async def test_hpa_example_reports_its_work_and_keeps_to_its_limit(server):
    process = await server("hpa-example", cpu_limit=0.5)
    routes = {"php": Destination(target=process.socket_path)}
    before = await until(process.read_usage)
    assert await sh("for i in $(seq 5); do wget -qO- php; done", routes=routes) == (0, "OK!" * 5)
    after = await until(process.read_usage)
    assert after.cpu_ns - before.cpu_ns >= 0.5e9
    assert after.clock - before.clock >= 0.8  # ten periods of 100 ms, less the first and the last


async def test_tight_loops_share_one_pace():
    pace, consoles = LoopPace(), [ContainerConsole(ContainerLog()) for _ in range(20)]
    began = time.monotonic()
    async with background() as tasks:
        for console in consoles:
            tasks.start(interpret(["sh", "-c", "while :; do echo; done"], surroundings(pace=pace), console))
        await until(lambda: all(console.log.written > 7 for console in consoles))
    turns = sum(console.log.written for console in consoles)
    assert turns <= 100 * (time.monotonic() - began + 1) + len(consoles)


def test_a_log_keeps_only_its_end():
    log = ContainerLog()
    for number in range(20_000):
        log.write(f"{number}\nOK!")
    assert len(log.text) < LARGEST_LOG
    assert "".join(piece.text for piece in log.tail(2)) == "OK!19999\nOK!"


async def test_an_interactive_shell_outlives_ctrl_c_and_mistakes():
    console = ContainerConsole(ContainerLog(), has_input=True, is_terminal=True)
    async with background() as tasks:
        shell = tasks.start(interpret(["sh"], surroundings(), console))
        console.type("while true; do\rechp\x7fo $((1+1))\x1b[A; done\r")
        await until(lambda: "2\n2\n" in console.log.text)
        console.type("\x03")
        await until(lambda: console.log.text.endswith("/ # "))
        console.type("ls\r")
        await until(lambda: "does not understand `ls`" in console.log.text)
        console.type("\x04")
        assert await shell == 127


async def test_hooks_and_probes_run_or_say_what_happens_instead(server):
    events = []
    hooks = {
        "postStart": {"exec": {"command": ["sh", "-c", "touch /tmp/up; echo broken; exit 1"]}},
        "preStop": {"exec": {"command": ["sh", "-c", "rm /tmp/up; nginx -s quit"]}},
    }
    process = await server("idle")
    commands = ContainerCommands({"lifecycle": hooks}, process, surroundings(), lambda *e: events.append(e))

    async def probe(*command):
        return await commands.run_probe("liveness", {"exec": {"command": command}, "timeoutSeconds": 1})

    assert not await commands.run_hook("postStart")
    assert await probe("cat", "/tmp/up") is None
    assert await commands.run_hook("preStop")
    assert "No such file" in await probe("cat", "/tmp/up")
    assert "timed out" in await probe("sleep", "999")
    assert [await probe("pg_isready"), await probe("pg_isready")] == [None, None]
    assert await commands.run_probe("readiness", {"grpc": {"port": 1}}) is None
    warnings = [
        "The lab does not understand `nginx -s quit`. The preStop hook ends there, and counts as a success.",
        "The lab does not understand `pg_isready`. The liveness probe counts as passed.",
        "The lab does not understand gRPC probes. The readiness probe counts as passed.",
    ]
    failure = ("FailedPostStartHook", "The postStart hook failed: broken")
    assert events == [failure, *(("NotUnderstood", warning) for warning in warnings)]
    assert process.log.text.splitlines() == warnings
