"""Every container of the lab runs this program, which is a small HTTP server on a Unix socket.

As `demo`:

    /, /healthz    {"status":"ok","version":VERSION}; 503 in demo:unready
                   in demo:errors, every third request to / gets 500
    /burn?ms=N     the same, after N ms of CPU time

As `nginx`, `httpd` or `hpa-example` it has one page, and as `idle` it serves nothing.

Run as a script with `python -I -S`, so it imports only a little of the standard library. Its stdin
is a socket to the node agent: it says when it has started, reports its usage when asked, and exits
when the agent is gone.
"""

import os
import selectors
import signal
import socket
import sys
import time

LONGEST_BURN_MS = 10_000
LONGEST_HEAD = 16_384
QUOTA_PERIOD = 0.1  # the kernel's own period for CPU limits
BURN_SLICE = 0.002  # so that other requests are answered during a burn
# The real hpa-example keeps most of a core busy, which a class on one host cannot afford. Its stand-in
# waits for as long as the work would take, and counts that time as CPU time.
COUNTED_WORK, COUNTED_SLICE = 0.1, 0.025
PAGES = {
    "nginx": "<html><head><title>Welcome to nginx!</title></head>\n"
    "<body><h1>Welcome to nginx!</h1><p>This is the lab's stand-in.</p></body></html>\n",
    "httpd": "<html><body><h1>It works!</h1></body></html>\n",
    "hpa-example": "OK!",
}


class ClientConnection:
    def __init__(self, peer: socket.socket) -> None:
        self.peer = peer
        self.received = b""
        self.body_left = 0
        self.keep_alive = True
        self.wants_body = True


class Server:
    def __init__(self, socket_path: str, pod: str, program: str, version: str, cpu_limit: float) -> None:
        self.pod = pod
        self.program = program
        self.counted = 0.0  # CPU seconds that were counted but not used
        self.version = version
        self.quota = cpu_limit * QUOTA_PERIOD or float("inf")
        self.period_end = self.period_cpu = 0.0
        self.stopping = False
        self.root_requests = 0
        self.burns: dict[ClientConnection, float] = {}  # CPU seconds still owed, oldest request first
        self.selector = selectors.DefaultSelector()
        self.listener = socket.socket(socket.AF_UNIX)
        self.listener.bind(socket_path)
        self.listener.listen(1024)
        self.listener.setblocking(False)
        self.selector.register(self.listener, selectors.EVENT_READ, self.accept)
        self.selector.register(0, selectors.EVENT_READ, lambda: report_usage(self.cpu_time()))
        self.signals, wakeup = os.pipe()
        os.set_blocking(wakeup, False)
        signal.set_wakeup_fd(wakeup)
        signal.signal(signal.SIGTERM, lambda *_: None)
        self.selector.register(self.signals, selectors.EVENT_READ, self.stop)

    def cpu_time(self) -> float:
        return time.process_time() + self.counted

    def run(self) -> None:
        while self.burns or not self.stopping:
            pause = self.throttle() if self.burns else None
            for key, _ in self.selector.select(pause):
                if isinstance(key.data, ClientConnection):
                    self.read(key.data)
                else:
                    key.data()
            if self.burns and pause == 0:
                self.burn()

    def stop(self) -> None:
        """Close the port at once; requests in progress still finish."""
        self.accept()
        self.stopping = True
        self.selector.unregister(self.signals)
        self.selector.unregister(self.listener)
        self.listener.close()
        print("SIGTERM received, port closed", flush=True)

    def accept(self) -> None:
        try:
            peer, _ = self.listener.accept()
        except OSError:
            return
        peer.setblocking(False)
        connection = ClientConnection(peer)
        self.selector.register(peer, selectors.EVENT_READ, connection)
        self.read(connection)

    def read(self, connection: ClientConnection) -> None:
        try:
            data = connection.peer.recv(LONGEST_HEAD)
        except BlockingIOError:
            return
        except OSError:
            data = b""
        if not data or len(connection.received) > LONGEST_HEAD:
            self.close(connection)
            return
        connection.received += data
        self.advance(connection)

    def advance(self, connection: ClientConnection) -> None:
        while connection not in self.burns and connection.peer.fileno() >= 0:
            skipped = min(connection.body_left, len(connection.received))
            connection.body_left -= skipped
            connection.received = connection.received[skipped:]
            if b"\r\n\r\n" not in connection.received:
                return
            head, _, connection.received = connection.received.partition(b"\r\n\r\n")
            self.handle(connection, head.decode("latin-1"))

    def handle(self, connection: ClientConnection, head: str) -> None:
        request_line, *lines = head.split("\r\n")
        headers = {name: value.strip() for name, _, value in (line.lower().partition(":") for line in lines)}
        method, target, protocol = [*request_line.split(), "", "", ""][:3]
        path, _, query = target.partition("?")
        connection.wants_body = method != "HEAD"
        connection.body_left = number(headers.get("content-length", ""), 0)
        connection.keep_alive = (
            protocol == "HTTP/1.1"
            and headers.get("connection") != "close"
            and "transfer-encoding" not in headers
        )
        self.root_requests += path == "/"
        if self.program == "hpa-example" and path in ("/", "/index.php"):
            self.burns[connection] = COUNTED_WORK
        elif self.program in PAGES:
            found = self.program != "hpa-example" and path in ("/", "/index.html")
            self.reply(connection, "200 OK" if found else "404 Not Found", "")
        elif path == "/burn":
            parameters = {
                name: value for name, _, value in (part.partition("=") for part in query.split("&"))
            }
            self.burns[connection] = min(number(parameters.get("ms", ""), 100), LONGEST_BURN_MS) / 1000
        elif path not in ("/", "/healthz"):
            self.reply(connection, "404 Not Found", "not found")
        elif self.version == "unready":
            self.reply(connection, "503 Service Unavailable", "unready")
        elif self.version == "errors" and path == "/" and self.root_requests % 3 == 0:
            self.reply(connection, "500 Internal Server Error", "error")
        else:
            self.reply(connection, "200 OK", "ok")

    def throttle(self) -> float:
        """Return the seconds until the CPU limit allows more work."""
        now = time.monotonic()
        if now >= self.period_end:
            self.period_end, self.period_cpu = now + QUOTA_PERIOD, self.cpu_time()
        return self.period_end - now if self.cpu_time() - self.period_cpu >= self.quota else 0

    def burn(self) -> None:
        connection, owed = next(iter(self.burns.items()))
        if self.program == "hpa-example":
            spent = max(min(owed, COUNTED_SLICE, self.period_cpu + self.quota - self.cpu_time()), 0)
            time.sleep(spent)
            self.counted += spent
        else:
            began = time.process_time()
            while (spent := time.process_time() - began) < min(owed, BURN_SLICE):
                sum(range(500))
        self.burns[connection] = owed - spent
        if spent >= owed:
            del self.burns[connection]
            self.reply(connection, "200 OK", "ok")
            self.advance(connection)

    def reply(self, connection: ClientConnection, status: str, word: str) -> None:
        keep = connection.keep_alive and not self.stopping
        if self.program in PAGES:
            body = PAGES[self.program] if status == "200 OK" else f"<h1>{status}</h1>\n"
            headers = f"Server: {self.program}/{self.version}\r\nContent-Type: text/html"
        else:
            body = f'{{"status":"{word}","version":"{self.version}"}}'
            headers = "Content-Type: application/json"
        message = (
            f"HTTP/1.1 {status}\r\n{headers}\r\nContent-Length: {len(body)}\r\n"
            f"X-Pod: {self.pod}\r\nConnection: {'keep-alive' if keep else 'close'}\r\n\r\n"
            f"{body if connection.wants_body else ''}"
        )
        try:
            connection.peer.sendall(message.encode())
        except OSError:
            keep = False
        if not keep:
            self.close(connection)

    def close(self, connection: ClientConnection) -> None:
        """Close the connection and drop its unfinished work, so that overload leaves no backlog."""
        self.burns.pop(connection, None)
        self.selector.unregister(connection.peer)
        connection.peer.close()


def number(text: str, default: int) -> int:
    return int(text[:12]) if text.isdecimal() else default


def report_usage(cpu_seconds: float) -> None:
    if not os.read(0, 64):
        sys.exit(1)
    os.write(0, f"{round(cpu_seconds * 1e9)} {resident_bytes()}\n".encode())


def resident_bytes() -> int:
    if sys.platform == "linux":
        with open("/proc/self/statm", "rb") as statm:
            return int(statm.read().split()[1]) * os.sysconf("SC_PAGE_SIZE")
    import resource

    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def idle() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    os.write(0, b"started\n")
    selector = selectors.DefaultSelector()
    selector.register(0, selectors.EVENT_READ)
    while True:
        if selector.select():
            report_usage(time.process_time())


def main(socket_path: str, pod: str, program: str, version: str, cpu_limit: str) -> None:
    if (program, version) == ("demo", "crash"):
        sys.exit("demo:crash always fails at start")
    if program == "idle":
        idle()
    server = Server(socket_path, pod, program, version, float(cpu_limit))
    os.write(0, b"listening\n")
    server.run()


if __name__ == "__main__":
    main(*sys.argv[1:])
