"""Serves what real daemons answered, from the crate's `tests/fixtures`."""

import contextlib
import http.server
import json
import tarfile
import threading
from pathlib import Path
from urllib.parse import parse_qsl, urlsplit

FIXTURES = Path(__file__).parents[2] / "tests/fixtures"


@contextlib.contextmanager
def recorded_site(release):
    """Yields a URL. A read gets the good reply of its route that shares most of its query."""
    with tarfile.open(FIXTURES / f"{release}.tar.xz") as archive:
        files = {
            file.name.removeprefix("./"): archive.extractfile(file).read()
            for file in archive
            if file.isfile()
        }
    reads = [
        (urlsplit(case["path"]), files[case["file"]])
        for case in json.loads(files["index.json"])
        if (case["method"], case["token"], case.get("status")) == ("GET", "valid", 200)
        and not any(word in case["case"] for word in ("-down-", "unchanged"))
    ]

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            asked = urlsplit(self.path)
            query = set(parse_qsl(asked.query))
            replies = [
                (len(query ^ set(parse_qsl(url.query))), index, body)
                for index, (url, body) in enumerate(reads)
                if url.path.rstrip("/") == asked.path.rstrip("/")
            ]
            self.send_response(200 if replies else 501)
            self.send_header("Content-Type", "application/json")
            self.end_headers()
            self.wfile.write(min(replies)[2] if replies else b"")

        def log_message(self, *arguments):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()
