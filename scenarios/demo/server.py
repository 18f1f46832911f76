"""The demo app for a real cluster: /healthz tells its version, /burn?ms=N first uses N ms of CPU."""

import itertools
import json
import os
import signal
import sys
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

VERSION = os.environ.get("VERSION", "1.6.0")
ROOT_REQUESTS = itertools.count(1)


class Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def do_GET(self) -> None:
        url = urlsplit(self.path)
        asked = parse_qs(url.query).get("ms", ["100"])[0]
        if url.path == "/burn" and asked.isdecimal():
            end = time.thread_time() + min(int(asked), 10_000) / 1000
            while time.thread_time() < end:
                pass
        ready = VERSION != "unready"
        body = json.dumps({"status": "ok" if ready else "unready", "version": VERSION}).encode()
        fails = VERSION == "errors" and url.path == "/" and next(ROOT_REQUESTS) % 3 == 0
        self.send_response(500 if fails else 200 if ready else 503)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def log_message(self, format: str, *args: object) -> None:
        """A line for each request would cost more CPU than the request."""


if __name__ == "__main__":
    # It leaves at once on SIGTERM, as many apps do: that is what the preStop lesson is about.
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))
    ThreadingHTTPServer.request_queue_size = 128
    ThreadingHTTPServer(
        (os.environ.get("HOST", ""), int(os.environ.get("PORT", 8080))), Handler
    ).serve_forever()
