"""The direct transport against a server that says exactly what a test gives it."""

import asyncio
import gzip
from contextlib import aclosing, asynccontextmanager, suppress

import pytest

from cockpit.kube.client import Client, NoAnswer
from cockpit.kube.kubeconfig import Context
from cockpit.model.errors import Unreachable
from tests.support import until

HEAD = b"HTTP/1.1 200 OK\r\n"
CHUNKED = HEAD + b"Transfer-Encoding: chunked\r\n\r\n"
SILENCE, HANG_UP = b"", None


def whole(body, headers=b""):
    return HEAD + headers + b"Content-Length: %d\r\n\r\n" % len(body) + body


@asynccontextmanager
async def answering(*answers):
    """Gives a client, and the number of the connection on which each request came."""
    answers, carriers, writers = list(answers), [], []

    async def serve(reader, writer):
        writers.append(writer)
        with suppress(asyncio.IncompleteReadError, ConnectionError):
            while answers and await reader.readuntil(b"\r\n\r\n"):
                carriers.append(writers.index(writer))
                writer.write(answers.pop(0))
                if answers[:1] == [HANG_UP]:
                    answers.pop(0)
                    writer.close()
                    return

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with aclosing(Client(Context("c", "shop", {"server": url}, {}))) as client:
            yield client, carriers
        for writer in writers:
            writer.close()


@pytest.mark.parametrize(
    "answers",
    [
        [whole(b"hello")],
        [CHUNKED + b"2\r\nhe\r\n3\r\nllo\r\n0\r\nA-Trailer: 1\r\n\r\n"],
        [whole(gzip.compress(b"hello"), b"Content-Encoding: gzip\r\n")],
        [b"HTTP/1.1 103 Early Hints\r\nLink: </a>\r\n\r\n" + whole(b"hello")],
        [HEAD + b"\r\nhello", HANG_UP],
    ],
)
async def test_every_framing_gives_the_body(answers):
    async with answering(*answers) as (client, _):
        assert await client.text("/") == "hello"


@pytest.mark.parametrize(
    ("answers", "words"),
    [
        ([whole(b"hello")[:-1], HANG_UP], "closed"),
        ([CHUNKED + b"2\r\nhe\r\n", HANG_UP], "closed"),
        ([SILENCE, HANG_UP], "closed"),
        ([b"SSH-2.0-OpenSSH\r\n"], "not HTTP"),
        ([HEAD + b"A: b\r\n" * 50_000], "too long"),
    ],
)
async def test_a_broken_answer_is_never_taken_for_a_whole_one(answers, words):
    async with answering(*answers) as (client, _):
        with pytest.raises(Unreachable, match=words):
            await client.text("/")


async def test_a_connection_is_used_again_only_after_a_whole_answer_that_allows_it():
    answers = whole(b"a"), whole(b"b", b"Connection: close\r\n"), CHUNKED, whole(b"c")
    async with answering(*answers) as (client, carriers):
        assert [await client.text("/"), await client.text("/")] == ["a", "b"]
        async with client.stream("GET", "/", {}):
            pass
        assert await client.text("/") == "c"
    assert carriers == [0, 0, 1, 2]


@pytest.mark.parametrize("last_words", [SILENCE, CHUNKED])
async def test_after_a_silence_no_idle_connection_is_trusted(last_words):
    answers = whole(b"a"), whole(b"a"), last_words, whole(b"live"), whole(b"b")
    async with answering(*answers) as (client, carriers):
        await asyncio.gather(client.text("/"), client.text("/"))
        with pytest.raises(NoAnswer):
            async with client.stream("GET", "/", {}, patience=0.2) as response:
                await response.aread()
        assert await client.text("/") == "b"
    assert carriers[3:] == [2, 2]


async def test_a_slow_reader_holds_the_server_back_and_loses_nothing():
    body = bytes(range(256)) * 40_000
    async with answering(whole(body)) as (client, _), client.stream("GET", "/", {}) as response:
        (connection,) = client._pool(False)._open
        await until(lambda: not connection._transport.is_reading())
        parts = [part async for part in response.aiter_bytes()]
    assert len(parts[0]) < len(body) / 2
    assert b"".join(parts) == body


async def test_what_gathers_while_a_reader_rests_reaches_it_however_little_it_is():
    writers = []

    async def serve(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writers.append(writer)
        writer.write(CHUNKED + b"1\r\na\r\n")

    async with await asyncio.start_server(serve, "127.0.0.1", 0) as server:
        url = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        client = Client(Context("c", "shop", {"server": url}, {}))
        async with aclosing(client), client.stream("GET", "/", {}, patience=5) as response:
            (connection,), (writer,) = client._pool(False)._open, writers
            writer.write(b"1\r\nb\r\n")
            await until(lambda: connection._gathering)
            writer.write(b"1\r\nc\r\n")
            async with aclosing(response.aiter_bytes()) as parts:
                assert await anext(parts) == b"abc"
                writer.write(b"1\r\nd\r\n")
                assert await anext(parts) == b"d"
        writer.close()


async def test_a_header_cannot_smuggle_another():
    async with answering(whole(b"")) as (client, carriers):
        with pytest.raises(Unreachable, match="a header that HTTP does not allow"):
            async with client.stream("GET", "/", {}, [("A", "b\r\nC: d")]):
                pass
    assert carriers == []


async def test_json_that_only_the_standard_parser_takes_is_still_read():
    async with answering(whole(rb'{"note": "\ud83d"}')) as (client, _):
        assert await client.get("/") == {"note": "\ud83d"}
