"""What a gateway costs at rest, and how soon it starts, is found and is missed."""

import os
import shutil
import time
from contextlib import ExitStack

import rivals
from gateways import Gateway, paired, read_event
from hosts import wait_for
from run import Row, duration, size, timed
from usage import MIB, processor_seconds, proportional_memory, unshared_copy

# Discovery's announcements and questions thin out over the first seconds.
SETTLING_SHARE = 1 / 3


def idle(run):
    seconds = run.sizes.idle_seconds
    with ExitStack() as stack:
        program, environment = unshared_copy(os.environ["EARSHOT_BINARY"], run.new_folder())
        hosts = stack.enter_context(run.hosts())
        pair = paired(hosts, run.new_folder(), program=program, environment=environment)
        pids = [stack.enter_context(pair)[0].process.pid]
        if run.has("syncthing"):
            program, environment = unshared_copy(shutil.which("syncthing"), run.new_folder())
            pair = rivals.syncthing_pair(run, hosts, program=program, environment=environment)
            pids.append(stack.enter_context(pair)[0].process.pid)
        time.sleep(seconds * SETTLING_SHARE)
        before = [processor_seconds(pid) for pid in pids]
        time.sleep(seconds)
        (memory, share), *others = [
            (proportional_memory(pid), (processor_seconds(pid) - used) / seconds)
            for pid, used in zip(pids, before, strict=True)
        ]
    beside = "".join(f"Syncthing {size(memory)}" for memory, _ in others)
    work = "Idle with one peer"
    yield Row(f"{work}: memory", f"**{size(memory)}** PSS", beside, "< 20 MiB", memory < 20 * MIB)
    beside = "".join(f"Syncthing {share:.3%}" for _, share in others)
    yield Row(f"{work}: processor", f"**{share:.3%}** of a core", beside, "< 0.1%", share < 0.001)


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
            INSERT INTO deliveries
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
    for work, seconds in [
        ("Start to first answer, with a new data folder", first),
        (f"The same with {run.sizes.history:,} stored messages", later),
    ]:
        yield Row(work, f"**{duration(seconds)}**", "", "< 100 ms", seconds < 0.1)


def time_to_find(run):
    with run.hosts() as (near, far), Gateway(near, run.new_folder()) as watcher:
        time.sleep(1)
        with watcher.open_feed("peer.found") as feed, Gateway(far, run.new_folder()) as newcomer:
            read_event(feed, newcomer.id.encode())
            return time.perf_counter() - newcomer.launched_at


def time_to_miss(run):
    with (
        run.hosts() as (near, far),
        Gateway(near, run.new_folder()) as watcher,
        Gateway(far, run.new_folder()) as leaver,
    ):
        watcher.await_finding(leaver)
        with watcher.open_feed("peer.lost") as feed:
            return timed(lambda: (leaver.process.terminate(), read_event(feed, leaver.id.encode())))


def time_to_notice_cut(run):
    """The cut comes just after a message, which is the longest that it can go unnoticed."""
    with run.hosts() as hosts, paired(hosts, run.new_folder()) as (watcher, other, _):
        other.host.cut_off()
        return timed(
            lambda: wait_for("the cut", lambda: watcher.peer(other)["state"] != "connected")
        )


def presence(run):
    for work, measure, limit in [
        ("From launch until a peer has found it", time_to_find, 0.5),
        ("From a clean exit until a peer has lost it", time_to_miss, 2),
        ("From a cut cable until the peer is not connected", time_to_notice_cut, 10),
    ]:
        seconds = run.median(work, lambda measure=measure: measure(run))
        yield Row(work, f"**{duration(seconds)}**", "", f"≤ {limit} s", seconds <= limit)
