"""Gateways to measure, driven through their API as any program would."""

import http.client
import json
import os
import socket
import sqlite3
import time
from contextlib import ExitStack, closing, contextmanager

from hosts import LONGEST_JOB, wait_for

RELAY_PORT = 7480


class Gateway:
    def __init__(self, host, folder, *options, port=7470, program=None, environment=None):
        self.host = host
        self.port = port
        self.data = folder / "data"
        self.downloads = folder / "downloads"
        self.url = f"http://127.0.0.1:{port}/api/v1"
        self.command = [
            *(program or os.environ["EARSHOT_BINARY"], "--accept", "all"),
            *("--http", f"127.0.0.1:{port}", "--data-dir", self.data),
            *("--downloads", self.downloads, *options),
        ]
        self.environment = environment

    def __enter__(self):
        with ExitStack() as stack:
            self.launched_at = time.perf_counter()
            self.process = stack.enter_context(
                self.host.running(*self.command, environment=self.environment)
            )
            self.id = wait_for("a gateway", lambda: self.get("/self"), every=0.001, limit=60)["id"]
            self.start_time = time.perf_counter() - self.launched_at
            self.stop = stack.pop_all().close
        return self

    def __exit__(self, *_):
        self.stop()

    def connect(self):
        with self.host.entered():
            connection = socket.create_connection(("127.0.0.1", self.port), LONGEST_JOB)
        connection.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        return connection

    def call(self, method, path, body=None):
        with closing(http.client.HTTPConnection("127.0.0.1", self.port)) as client:
            client.sock = self.connect()
            client.request(method, f"/api/v1{path}", None if body is None else json.dumps(body))
            response = client.getresponse()
            answer = json.load(response)
        if response.status >= 300:
            raise RuntimeError(f"{method} {path}: {answer}")
        return answer

    def get(self, path):
        return self.call("GET", path)

    def post(self, path, /, **body):
        return self.call("POST", path, body)

    def peer(self, other):
        """None unless it is listed."""
        return next((p for p in self.get("/peers")["items"] if p["id"] == other.id), None)

    def await_finding(self, other):
        wait_for("discovery", lambda: self.peer(other), limit=60)

    def pair_with(self, other):
        """Returns the session's ID."""
        invitation = self.post("/invitations", peer=other.id)
        invitation = self.get(f"/invitations/{invitation['id']}?wait=30")
        if invitation["state"] != "accepted":
            raise RuntimeError(f"The invitation came to nothing: {invitation}")
        return invitation["session"]

    def await_transfer(self, started):
        """Takes the answer to the request that started it."""
        transfer = self.get(f"/transfers/{started['items'][0]['id']}?wait={LONGEST_JOB}")
        if transfer["state"] != "completed":
            raise RuntimeError(f"The transfer did not complete: {transfer}")

    def deliver(self, session, text):
        """Messages keep their order, so every earlier one has been delivered too."""
        message = self.post(f"/sessions/{session}/messages", text=text)
        message = self.get(f"/messages/{message['id']}?wait={LONGEST_JOB}")
        if set(message["delivery"].values()) != {"delivered"}:
            raise RuntimeError(f"The message was not delivered: {message}")

    def open_feed(self, types):
        feed = self.connect()
        feed.sendall(
            f"GET /api/v1/events?types={types} HTTP/1.0\r\nHost: localhost\r\n\r\n".encode()
        )
        read_event(feed, b"ready")
        return feed

    @contextmanager
    def database(self):
        with closing(sqlite3.connect(self.data / "earshot.db")) as connection, connection:
            yield connection


def read_event(feed, words):
    """Reads on until an event that holds these words has arrived whole."""
    arrived = b""
    while b"\n\n" not in arrived.partition(words)[2]:
        piece = feed.recv(65536)
        if not piece:
            raise RuntimeError(f"The feed ended before {words}")
        arrived += piece


@contextmanager
def paired(hosts, folder, *, relayed=False, **far_settings):
    """Yields a gateway on each host, and their session. A relay runs on the first host."""
    near, far = hosts
    with ExitStack() as stack:
        options = []
        if relayed:
            address = f"{near.address}:{RELAY_PORT}"
            program = os.environ["EARSHOT_BINARY"]
            stack.enter_context(near.serving(RELAY_PORT, program, "relay", "--http", address))
            options = ["--relay-only", "--relay", f"http://{address}/#{os.urandom(16).hex()}"]
        sender = stack.enter_context(Gateway(near, folder / "near", *options))
        receiver = stack.enter_context(Gateway(far, folder / "far", *options, **far_settings))
        sender.await_finding(receiver)
        session = sender.pair_with(receiver)
        sender.deliver(session, "hello")
        route = sender.peer(receiver)["route"]
        if route != ("relay" if relayed else "direct"):
            raise RuntimeError(f"The route is {route}")
        yield sender, receiver, session
