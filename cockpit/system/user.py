"""Names who runs this process, for the notes that tell a colleague whom to ask."""

import getpass
import socket
from contextlib import suppress


def login_name() -> str:
    with suppress(OSError, KeyError):  # a container's user may have no name
        return getpass.getuser()
    return ""


def user_and_machine() -> str:
    return f"{login_name() or 'someone'} on {socket.gethostname()}"
