"""Names who runs this process, for the notes that tell a colleague whom to ask."""

import getpass
import socket
from contextlib import suppress


def user_and_machine() -> str:
    who = "someone"
    with suppress(OSError, KeyError):  # a container's user may have no name
        who = getpass.getuser()
    return f"{who} on {socket.gethostname()}"
