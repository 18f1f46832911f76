"""The framing of an exec stream. `make e2e` runs it against real kubelets."""

import pytest
from wsproto.connection import Connection, ConnectionType
from wsproto.events import BytesMessage, CloseConnection, Ping, Pong

from cockpit.kube.exec import Session, default_container
from cockpit.model.pod import Container, Pod, PodSpec


class Trickle:
    """The server's end of the connection, handing over three bytes at a time."""

    def __init__(self, *events):
        self.server = Connection(ConnectionType.SERVER)
        self.unread = b"".join(map(self.server.send, events))

    async def read(self, _):
        data, self.unread = self.unread[:3], self.unread[3:]
        return data

    async def write(self, data, _):
        self.server.receive_data(data)


async def test_lines_are_joined_across_messages_and_kept_apart_from_errors():
    parts = [b"\x01", b"\x01first\nsec", b"\x02no \x1b[1mcurl\n", b"\x01ond\n"]
    stream = Trickle(Ping(b"there?"), *map(BytesMessage, parts))
    session = Session(stream)
    await session.write("0 1\n")
    assert [line async for line in session.lines()] == [b"first", b"second"]
    assert session.complaint == "no  [1mcurl"
    assert list(stream.server.events()) == [BytesMessage(b"\x000 1\n"), Pong(b"there?")]


async def test_a_command_that_never_started_is_explained_by_its_status():
    session = Session(Trickle(BytesMessage(b'\x03{"message": "no sh in $PATH"}'), CloseConnection(1000)))
    assert [line async for line in session.lines()] == []
    assert session.complaint == "no sh in $PATH"


@pytest.mark.parametrize(
    ("named", "chosen"), [("", "proxy"), ("app", "app"), ("side", "side"), ("gone", "proxy")]
)
def test_the_container_is_the_annotated_one_or_else_the_first(named, chosen):
    spec = PodSpec((Container("side", role="sidecar"), Container("proxy"), Container("app")))
    assert default_container(Pod("client", spec=spec, default_container=named)) == chosen
