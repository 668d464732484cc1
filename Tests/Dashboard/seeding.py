"""Histories and crowds that would take too long to make one real step at a time."""

import asyncio
import base64
import secrets
import socket
import sqlite3
import time
from contextlib import closing, contextmanager

from zeroconf import ServiceInfo, Zeroconf


def random_id(byte_count):
    return base64.b32encode(secrets.token_bytes(byte_count)).decode().rstrip("=").lower()


def seed_messages(gateway, session, sender, texts, clock_error=lambda index: 0):
    """Restarts the gateway with `texts` received, one a second, up to now."""
    gateway.stop()
    first = int(time.time() - len(texts)) * 1000
    rows = (
        (random_id(16), session, sender.id, at + clock_error(index), at, text.encode())
        for index, text in enumerate(texts)
        for at in [first + index * 1000]
    )
    with closing(sqlite3.connect(gateway.data / "earshot.db")) as database, database:
        database.executemany(
            "INSERT INTO messages (id, session, sender, sent_at, received_at, is_text, body)"
            " VALUES (?, ?, ?, ?, ?, 1, ?)",
            rows,
        )
    gateway.start()


@contextmanager
def crowd(service, names):
    """Announces a peer for each name by DNS-SD. None of them answers."""
    kind = f"_{service}._tcp.local."

    async def announce(name):
        peer = random_id(32)
        record = ServiceInfo(
            kind,
            f"{peer}.{kind}",
            port=9,
            server=f"{peer}.local.",
            addresses=[socket.inet_aton("127.0.0.1")],
            properties={"v": "1", "id": peer, "name": name, "i.room": "lab"},
        )
        await (await zeroconf.async_register_service(record, cooperating_responders=True))

    async def announce_all():
        await asyncio.gather(*map(announce, names))

    with Zeroconf(interfaces=["127.0.0.1"]) as zeroconf:
        asyncio.run_coroutine_threadsafe(announce_all(), zeroconf.loop).result(60)
        yield
