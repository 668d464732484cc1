"""How time and memory grow when the job is ten times as large."""

from contextlib import ExitStack

from footprint import gateway_with_history
from gateways import Gateway, paired
from run import Row, duration, size, timed
from transfers import time_sending
from usage import peak_memory

MESSAGES_TO_EACH = 20


def growth(work, measure, larger):
    """`measure` returns the seconds and the peak memory of a job of the given size."""
    (short, little), (long, much) = measure(larger // 10), measure(larger)
    return Row(
        f"{larger // 10:,} → {larger:,} {work}",
        f"time **{long / short:.1f} ×**, memory **{much / little:.1f} ×**",
        f"{duration(short)} → {duration(long)}, {size(little)} → {size(much)}",
        "≤ 10 ×",
        long <= 10 * short and much <= 10 * little,
    )


def more_files(run):
    def measure(count):
        source = run.small_files if count == run.sizes.files else run.make_files(count)
        with run.hosts() as hosts, paired(hosts, run.new_folder()) as pair:
            seconds = run.median(f"{count} files", lambda: time_sending(run, pair, source))
            return seconds, max(peak_memory(gateway.process.pid) for gateway in pair[:2])

    yield growth("files", measure, run.sizes.files * 10)


def more_history(run):
    def measure(count):
        with run.hosts() as hosts:
            gateway, session = gateway_with_history(run, hosts, count)
            peaks = []

            def look_up():
                with gateway:
                    last = gateway.get(f"/sessions/{session}/messages?before=end")["items"]
                    found = gateway.get(f"/sessions/{session}/messages?q=message+{count}+")["items"]
                    if found != last[-1:]:
                        raise RuntimeError(f"The search found {found}")
                    peaks.append(peak_memory(gateway.process.pid))

            return run.median(f"{count} messages", lambda: timed(look_up)), max(peaks)

    yield growth("messages: start, last page, search, stop", measure, run.sizes.history)


def more_peers(run):
    def measure(count):
        with run.hosts() as (near, far), ExitStack() as stack:
            peers = []
            for number in range(count):
                peers.append(
                    stack.enter_context(Gateway(far, run.new_folder(), port=8000 + number))
                )
                # Their finding each other is no part of the job, and would take the same cores.
                peers[-1].call("PATCH", "/self", {"browsing": False})
            peaks = []

            def talk_to_all(hub):
                for peer in peers:
                    session = hub.pair_with(peer)
                    for _ in range(MESSAGES_TO_EACH):
                        hub.deliver(session, "hello")
                peaks.append(peak_memory(hub.process.pid))

            def time_new_hub():
                with Gateway(near, run.new_folder()) as hub:
                    for peer in peers:
                        hub.await_finding(peer)
                    return timed(lambda: talk_to_all(hub))

            return run.median(f"{count} peers", time_new_hub), max(peaks)

    yield growth(f"peers: pair, {MESSAGES_TO_EACH} messages to each", measure, run.sizes.peers)
