"""The client against a server that says exactly what a test gives it."""

import asyncio
from contextlib import aclosing, asynccontextmanager, suppress

import httpx
import pytest

from cockpit.kube.client import Client, before_each_write
from cockpit.kube.flood import gathered
from cockpit.kube.kubeconfig import Context
from cockpit.model.errors import Unreachable
from cockpit.sources.reader import KindReader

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
        [whole(b"hello")[:-1], HANG_UP],
        [CHUNKED + b"2\r\nhe\r\n", HANG_UP],
        [SILENCE, HANG_UP],
        [b"SSH-2.0-OpenSSH\r\n\r\n"],
    ],
)
async def test_a_broken_answer_is_never_taken_for_a_whole_one(answers):
    async with answering(*answers) as (client, _):
        with pytest.raises(Unreachable, match="cannot reach"):
            await client.text("/")


async def test_a_reader_who_rests_gets_all_that_came_meanwhile_and_then_the_failure():
    sent, first_is_taken = asyncio.Event(), asyncio.Event()

    async def chunks():
        yield b"a"
        await first_is_taken.wait()
        yield b"b"
        await asyncio.sleep(0)
        yield b"c"
        sent.set()
        raise Unreachable("cut")

    async with aclosing(gathered(chunks())) as parts:
        assert await anext(parts) == b"a"
        first_is_taken.set()
        await sent.wait()
        assert await anext(parts) == b"bc"
        with pytest.raises(Unreachable, match="cut"):
            await anext(parts)


async def test_a_header_cannot_smuggle_another():
    async with answering(whole(b"")) as (client, carriers):
        with pytest.raises(Unreachable, match="a header that HTTP does not allow"):
            async with client.stream("GET", "/", {}, [("A", "b\r\nC: d")]):
                pass
    assert carriers == []


async def test_half_of_a_surrogate_pair_in_an_annotation_is_read():
    async with answering(whole(rb'{"note": "\ud83d"}')) as (client, _):
        assert await client.get("/") == {"note": "\ud83d"}


def time_out_on_connecting(monkeypatch, times):
    send, left = httpx.AsyncHTTPTransport.handle_async_request, [None] * times

    async def connect(transport, request):
        if left:
            raise httpx.ConnectTimeout(str(left.pop()))
        return await send(transport, request)

    monkeypatch.setattr(httpx.AsyncHTTPTransport, "handle_async_request", connect)


async def test_a_connect_timeout_is_retried_only_for_a_server_that_has_answered(monkeypatch):
    guarded = []

    async def guard():
        guarded.append(True)

    async with answering(*[whole(b'{"metadata": {}, "items": []}')] * 6) as (client, _):
        time_out_on_connecting(monkeypatch, 1)
        with pytest.raises(Unreachable, match="did not answer in time"):
            await KindReader(client, "Node").list()
        await client.get("/")
        time_out_on_connecting(monkeypatch, 1)
        assert await KindReader(client, "Node").list() == []
        time_out_on_connecting(monkeypatch, 1)
        with before_each_write(guard):
            await client.delete("/")
    assert len(guarded) == 2
