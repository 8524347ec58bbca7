"""Stands between a client and slurmrestd, and counts what passes."""

import re
import socket
import socketserver
import threading
from dataclasses import dataclass, field
from io import BufferedIOBase

LISTING = re.compile(r"GET /slurm/v[\d.]+/jobs/?(\?(?!.*update_time).*)?$")


@dataclass
class Traffic:
    requests: list[tuple[str, int]] = field(default_factory=list)
    """The method and target of each, with the size of its reply's body."""
    replays: int = 0


class Relay(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, upstream: str) -> None:
        super().__init__(("127.0.0.1", 0), Handler)
        self.upstream = upstream
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.traffic = Traffic()
        self.in_flight: set[Handler] = set()
        # Listing a long queue takes slurmrestd gigabytes, so the first reply can be sent again.
        self.listing: list[bytes] = []
        self.may_replay = False
        threading.Thread(target=self.serve_forever, daemon=True).start()


class Handler(socketserver.StreamRequestHandler):
    server: Relay
    disable_nagle_algorithm = True

    def handle(self) -> None:
        with socket.socket(socket.AF_UNIX) as upstream, upstream.makefile("rb") as replies:
            try:
                upstream.connect(self.server.upstream)
                while (request := read_message(self.rfile))[0]:
                    self.server.in_flight.add(self)
                    reply = self.answer(request, upstream, replies)
                    if not reply[0]:
                        return
                    self.wfile.writelines(reply)
                    self.server.in_flight.discard(self)
            except ConnectionError:
                return
            finally:
                self.server.in_flight.discard(self)

    def answer(
        self, request: list[bytes], upstream: socket.socket, replies: BufferedIOBase
    ) -> list[bytes]:
        relay, traffic = self.server, self.server.traffic
        target = request[0].decode().split(" HTTP/")[0]
        is_listing = LISTING.match(target)
        if is_listing and relay.listing and relay.may_replay:
            reply = relay.listing
            traffic.replays += 1
        else:
            upstream.sendall(b"".join(request))
            reply = read_message(replies)
        if is_listing:
            relay.listing = reply
        traffic.requests.append((target, len(reply[1])))
        return reply


def read_message(stream: BufferedIOBase) -> list[bytes]:
    """The head and the body, which are empty once the peer has hung up."""
    head = b""
    while not head.endswith(b"\r\n\r\n") and (line := stream.readline()):
        head += line
    length = re.search(rb"\ncontent-length: *(\d+)", head, re.IGNORECASE)
    return [head, stream.read(int(length[1])) if length else b""]
