"""What discovery costs when many gateways share one link."""

import time
from contextlib import ExitStack
from pathlib import Path

from gateways import Gateway
from hosts import wait_for
from run import Row, duration
from usage import processor_seconds, threads

# Two renewals of every record.
SETTLED_SECONDS = 40


def children(gateway):
    processes = {int(thread.parent.parent.name) for thread in threads(gateway.process.pid)}
    return processes - {gateway.process.pid}


def one_link(run):
    count = run.sizes.peers // 2
    with run.hosts() as (host, _), ExitStack() as stack:
        crowd = [
            stack.enter_context(Gateway(host, run.new_folder(), port=8000 + number))
            for number in range(count)
        ]
        pids = [pid for gateway in crowd for pid in children(gateway)]

        def are_all_in_sight():
            return all(len(gateway.get("/peers")["items"]) == count - 1 for gateway in crowd)

        def spent():
            devices = Path(f"/proc/{pids[0]}/net/dev").read_text()
            packets = int(devices.partition("eth0:")[2].split()[9])
            return sum(map(processor_seconds, pids)), packets

        wait_for("everyone to find everyone", are_all_in_sight, every=1)
        time.sleep(run.sizes.idle_seconds * 2)
        seconds, packets = spent()
        time.sleep(SETTLED_SECONDS)
        later_seconds, later_packets = spent()
        yield Row(
            f"{count} gateways on one host: all their discovery children together",
            f"first minute **{duration(seconds)}** of a core, {packets:,} packets",
            f"then {duration(later_seconds - seconds)} and {later_packets - packets:,} packets"
            f" in {SETTLED_SECONDS} s",
            "all stay in sight",
            are_all_in_sight(),
        )
