"""Idle memory and CPU, start-up time, and how soon a peer's arrival or loss is detected."""

import os
import shutil
import time
from contextlib import ExitStack
from dataclasses import dataclass

import baselines
from gateways import Gateway, paired, read_event
from hosts import wait_for
from run import Row, format_duration, format_size, timed
from usage import anonymous_bytes, cpu_seconds, pss_bytes, unshared_copy

# The warm-up before measuring, as a fraction of `idle_seconds`: mDNS backs off during it.
WARM_UP_FRACTION = 1 / 3


@dataclass
class IdleUsage:
    pss: int
    anonymous: int
    cpu_fraction: float

    @property
    def memory(self):
        return f"{format_size(self.pss)} PSS ({format_size(self.anonymous)} anonymous)"


def idle(run):
    seconds = run.sizes.idle_seconds
    with ExitStack() as stack:
        program, environment = unshared_copy(os.environ["EARSHOT_BINARY"], run.new_folder())
        hosts = stack.enter_context(run.hosts())
        pair = paired(hosts, run.new_folder(), program=program, environment=environment)
        pids = [stack.enter_context(pair)[0].process.pid]
        if run.can_compare_with("syncthing"):
            program, environment = unshared_copy(shutil.which("syncthing"), run.new_folder())
            pair = baselines.syncthing_pair(run, hosts, program=program, environment=environment)
            pids.append(stack.enter_context(pair)[0].process.pid)
        time.sleep(seconds * WARM_UP_FRACTION)
        before = [cpu_seconds(pid) for pid in pids]
        time.sleep(seconds)
        usages = [
            IdleUsage(pss_bytes(pid), anonymous_bytes(pid), (cpu_seconds(pid) - used) / seconds)
            for pid, used in zip(pids, before, strict=True)
        ]
    own, rival = usages[0], next(iter(usages[1:]), None)
    title = "Idle with one peer"
    yield Row(
        f"{title}: memory",
        own.memory + (f", **{own.pss / rival.pss:.2f} ×**" if rival else ""),
        f"Syncthing {rival.memory}" if rival else "",
        "≤ 0.6 × its PSS",
        rival and own.pss <= 0.6 * rival.pss,
    )
    yield Row(
        f"{title}: processor",
        f"**{own.cpu_fraction:.3%}** of a core",
        f"Syncthing {rival.cpu_fraction:.3%}" if rival else "",
        "< 0.1%",
        own.cpu_fraction < 0.001,
    )


def gateway_with_history(run, hosts, count):
    """A stopped gateway that has sent `count` messages, and their session.

    They are copies of one real message, since sending a million would take minutes.
    """
    with paired(hosts, run.new_folder()) as (gateway, _, session):
        pass
    with gateway.database() as database:
        database.executescript(f"""
            WITH RECURSIVE numbers(n) AS
              (SELECT 2 UNION ALL SELECT n + 1 FROM numbers LIMIT {count - 1})
            INSERT INTO messages (id, session, sender, sent_at, is_text, body)
            SELECT 'a' || translated || 'a', session, sender, sent_at, 1,
              CAST('Message ' || n || ' of a long and rather dull conversation' AS BLOB)
            FROM (SELECT n, replace(replace(replace(replace(printf('%024d', n),
                    '0', 'a'), '1', 'b'), '8', 'c'), '9', 'd') AS translated FROM numbers),
              (SELECT * FROM messages WHERE position = 1);
            INSERT INTO deliveries (message, peer, state, size, deadline, error)
            SELECT position, peer, state, size, deadline, error FROM messages, deliveries
            WHERE message = 1 AND position > 1;
        """)
    os.sync()
    return gateway, session


def start_time(gateway):
    with gateway:
        return gateway.start_time


def start(run):
    with run.hosts() as hosts:
        first = run.median("new", lambda: start_time(Gateway(hosts[0], run.new_folder())))
        gateway, _ = gateway_with_history(run, hosts, run.sizes.history)
        later = run.median("with history", lambda: start_time(gateway))
    for title, seconds in [
        ("Start to first answer, with a new data folder", first),
        (f"The same with {run.sizes.history:,} stored messages", later),
    ]:
        yield Row(title, f"**{format_duration(seconds)}**", "", "< 100 ms", seconds < 0.1)


def time_to_discover(run):
    with run.hosts() as (near, far), Gateway(near, run.new_folder()) as observer:
        time.sleep(1)
        with observer.open_feed("peer.found") as feed, Gateway(far, run.new_folder()) as newcomer:
            read_event(feed, newcomer.id.encode())
            return time.perf_counter() - newcomer.launched_at


def time_to_lose(run):
    with (
        run.hosts() as (near, far),
        Gateway(near, run.new_folder()) as observer,
        Gateway(far, run.new_folder()) as leaver,
    ):
        observer.await_discovery(leaver)
        with observer.open_feed("peer.lost") as feed:
            return timed(lambda: (leaver.process.terminate(), read_event(feed, leaver.id.encode())))


def time_to_detect_link_loss(run):
    """The link is cut just after a message, the worst case for the keep-alive timeout."""
    with run.hosts() as hosts, paired(hosts, run.new_folder()) as (observer, other, _):
        other.host.drop_all_packets()
        return timed(
            lambda: wait_for("the cut", lambda: observer.peer(other)["state"] != "connected")
        )


def presence(run):
    for title, measure, limit in [
        ("From launch until a peer has found it", time_to_discover, 0.5),
        ("From a clean exit until a peer has lost it", time_to_lose, 2),
        ("From a cut cable until the peer is not connected", time_to_detect_link_loss, 10),
    ]:
        seconds = run.median(title, lambda measure=measure: measure(run))
        yield Row(title, f"**{format_duration(seconds)}**", "", f"≤ {limit} s", seconds <= limit)
