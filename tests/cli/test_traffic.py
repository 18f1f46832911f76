"""`probe` and `load` of a URL, which need no cluster."""

import signal
import sys
from asyncio.subprocess import PIPE

import pytest

from cockpit.cli.main import execute
from tests.probe.server import refusing, serving
from tests.probe.stalls import PATIENT, Stalled, repeated_if_stalled, require_steady
from tests.support import Ran, child, cockpit, until


async def steadily(*words):
    ran = await cockpit(*words, *PATIENT)
    require_steady(ran.out + ran.err, "client_fault")  # A load gives only this name to what it left out.
    return ran


async def interrupted(books, number, *flags):
    """Probes for a minute, and sends the signal once requests flow."""
    words = ["-m", "cockpit", "probe", books.url, "--duration", "1m", *PATIENT, *flags]
    async with child(sys.executable, *words, stdout=PIPE) as process:
        await until(lambda: len(books.requests) > 3)
        process.send_signal(number)
        out, _ = await process.communicate()
    return Ran(process.returncode, out.decode(), "")


@pytest.mark.parametrize(("allowed", "code"), [("25%", 0), ("24.9", 1)])
@repeated_if_stalled
async def test_max_loss_sets_the_exit_code(allowed, code):
    async with serving("old", "503", "new", "old") as books:
        ran = await steadily("probe", books.url, "--duration", "0.2s", "--max-loss", allowed, "-o", "json")
    tally = ran.json
    assert (ran.code, tally["requests"], tally["versions"]) == (code, 4, books.versions)
    assert {name: number for name, number in tally["outcomes"].items() if number} == books.outcomes
    assert [(burst["lost"], burst["cause"]) for burst in tally["bursts"]] == [(1, "unexplained")]


@repeated_if_stalled
async def test_text_names_the_vantage_point_and_keeps_secrets_out():
    async with serving("old") as books:
        url = books.url.replace("//", "//me:secret@")
        ran = await steadily("probe", url, "--path", "healthz?key=secret", "--duration", "0.1s")
    assert f"{books.url}healthz from this machine" in ran.out and "secret" not in ran.out
    assert "\n0 of 2 requests were lost\n" in ran.out and "below 65.8%" in ran.out
    assert "failures come in bursts" in " ".join(ran.out.split())
    assert books.requests[0].startswith("GET /healthz?key=secret ")
    assert "authorization: basic" in books.requests[0].lower()


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGKILL])
@repeated_if_stalled
async def test_ctrl_c_gives_the_tally_so_far_and_no_sender_outlives_the_cockpit(number):
    async with serving("old") as books:
        ran = await interrupted(books, number, "--keep-alive", "-o", "json")
        await until(lambda: all(writer.is_closing() for writer in books.writers))
    if number == signal.SIGINT:
        require_steady(ran.json["not_counted"], "was stopped before the reply came")
        assert ran.json["requests"] == len(books.requests)


@repeated_if_stalled
async def test_a_probe_that_is_cut_short_passes_no_gate():
    async with serving("old") as books:
        ran = await interrupted(books, signal.SIGTERM, "--max-loss", "1")
    if ran.code == 3:  # No reply had been read when the time for them was up.
        raise Stalled(ran.out)
    assert (ran.code, "\n0 of " in ran.out) == (128 + signal.SIGTERM, True)


@repeated_if_stalled
async def test_load_sends_its_rate_until_its_deadline():
    async with serving("old") as books:
        ran = await steadily("load", books.url, "--duration", "0.2s", "--rate", "50", "-o", "json")
    assert ran.json["outcomes"] == books.outcomes == {"ok": 10}


@repeated_if_stalled
async def test_a_load_of_which_no_request_succeeds_is_a_failure():
    async with serving("503") as books:
        ran = await steadily("load", books.url, "--duration", "0.2s", "--rate", "50")
    assert (ran.code, "no request succeeded" in ran.err) == (1, True)


@pytest.mark.parametrize(
    ("words", "code", "message"),
    [
        ("probe web", 2, "neither a URL"),
        ("probe http://", 2, "neither a URL"),
        ("probe http://127.0.0.1:99999/", 2, "neither a URL"),
        ("probe URL --rate 0", 2, "rate must be above 0"),
        ("probe URL --rate nan", 2, "--rate"),
        ("probe URL --timeout 0", 2, "above zero"),
        ("probe URL --duration soon", 2, "--duration"),
        ("probe URL --retries 11", 2, "at most 10"),
        ("probe URL --version-pattern (", 2, "not a regular expression"),
        ("probe URL --version-pattern a{99999999999}", 2, "not a regular expression"),
        ("probe http://bob:secret@127.0.0.1:99999/?key=secret", 2, '"http://127.0.0.1:99999/" is neither'),
        ("--duration 1s probe URL", 2, "put the command first"),
        ("probe URL --ca-file /dev/null", 2, "cannot use the CA file"),
        ("probe URL -H nocolon", 2, "Name: value"),
        ("probe URL -H X:é", 2, "ASCII"),
        ("probe URL --host a/b", 2, "not a host name"),
        ("probe URL --from client", 2, "go with svc/NAME"),
        ("probe svc/web --from client --via-proxy", 2, "choose one"),
        ("load URL", 2, "--duration"),
        ("load URL --duration 1s --readonly", 3, "--readonly"),
    ],
)
def test_bad_input_is_named(words, code, message, capsys):
    with refusing() as url:
        try:
            ended = execute(words.replace("URL", url).split())
        except SystemExit as usage:
            ended = usage.code
    assert ended == code
    assert message in capsys.readouterr().err.splitlines()[-1]
