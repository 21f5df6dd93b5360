"""An HTTP server on the loopback interface for one file, with programmable failures."""

import re
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer


class FileRequestHandler(BaseHTTPRequestHandler):
    """`server.select_failure(index)` gives None, "drop", "short", "stall" or a status for a GET."""

    def do_HEAD(self):
        self.send_file(None)

    def do_GET(self):
        self.server.request_count += 1
        self.wfile.write(self.send_file(self.server.select_failure(self.server.request_count - 1)))

    def send_file(self, failure):
        server, data = self.server, self.server.data
        server.authorizations.add(self.headers.get("Authorization"))
        if failure == "stall":
            server.shutdown_event.wait()
            return b""
        status = 404 if "missing" in self.path else failure
        if isinstance(status, int):
            self.send_error(status)
            return b""
        match = server.supports_ranges and re.match(
            r"bytes=(\d+)-(\d+)", self.headers["Range"] or ""
        )
        if match:
            data = data[int(match[1]) : int(match[2]) + 1]
        self.send_response(206 if match else 200)
        self.send_header("ETag", server.etag)
        if failure != "short":
            self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        return data[: len(data) // 2] if failure else data

    def log_message(self, *arguments):
        pass


@contextmanager
def serve_file(path):
    with ThreadingHTTPServer(("127.0.0.1", 0), FileRequestHandler) as server:
        server.data, server.etag, server.supports_ranges = path.read_bytes(), '"1"', True
        server.request_count, server.authorizations = 0, set()
        server.select_failure = lambda request_index: None
        server.shutdown_event = threading.Event()
        server.url = f"http://127.0.0.1:{server.server_port}/{path.name}"
        threading.Thread(target=server.serve_forever, args=[0.005]).start()
        try:
            yield server
        finally:
            server.shutdown_event.set()
            server.shutdown()
