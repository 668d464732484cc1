"""Runs the benchmarks, and prints their table. Start it with Scripts/bench."""

import argparse
import os
import re
import socket
import sys
import tempfile
import traceback
from dataclasses import replace
from pathlib import Path

import apps
import classroom
import discovery
import footprint
import handout
import history
import mesh
import messages
import phones
import scaling
import transfers
import updates
from hosts import isolate_mounts
from run import QUICK_SIZES, Run, Sizes, print_progress

BENCHMARKS = {
    "path": transfers.by_path,
    "path-masked": transfers.by_path_when_masked,
    "upload": transfers.by_upload,
    "relay": transfers.through_relay,
    "files": transfers.small_files,
    "files-masked": transfers.small_files_when_masked,
    "handout": handout.to_members,
    "gigabit": transfers.on_gigabit,
    "delay": transfers.with_delay,
    "update": updates.again,
    "update-many": updates.many_again,
    "sparse": updates.sparse,
    "stream": transfers.stream,
    "guests": phones.guests,
    "localsend": phones.localsend,
    "latency": messages.idle_latency,
    "busy-latency": messages.busy_latency,
    "send-limit": messages.under_send_limit,
    "messages": messages.throughput,
    "readers": messages.feed_readers,
    "socket-unstored": apps.unstored_rate,
    "socket-stored": apps.stored_rate,
    "socket-latency": apps.latency,
    "players": apps.players,
    "class": classroom.joining,
    "catch-up": history.newcomer_catches_up,
    "forwarded": mesh.through_one_member,
    "forwarder-chat": mesh.forwarders_own_chat,
    "eight-hops": mesh.longest_path,
    "idle-group": mesh.idle_group,
    "idle": footprint.idle,
    "start": footprint.start,
    "presence": footprint.presence,
    "more-files": scaling.more_files,
    "more-history": scaling.more_history,
    "search": scaling.search,
    "more-peers": scaling.more_peers,
    "crowd": discovery.many_gateways,
}
VERDICTS = {True: "met", False: "**missed**", None: "not compared"}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="Scripts/bench")
    parser.add_argument("--only", action="append", choices=BENCHMARKS, metavar="NAME")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=3, metavar="N")
    parser.add_argument("--seconds", type=int, choices=range(1, 301), metavar="N")
    parser.add_argument("--perf", action="store_true")
    parser.add_argument("--quick", action="store_true")
    parser.add_argument("--alone", action="store_true")
    parser.add_argument("--list", action="store_true")
    return parser.parse_args()


def machine():
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    memory = os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE") / (1 << 30)
    return (
        f"{os.cpu_count()} cores of {model[1] if model else os.uname().machine}, {memory:.0f} GiB,"
        f" Linux {os.uname().release}, load {os.getloadavg()[0]:.1f} at the start"
    )


def table_line(row):
    return (
        f"| {row.title} | {row.result} | {row.comparison} | {row.target} | {VERDICTS[row.is_met]} |"
    )


def measure(run, names):
    """Returns the rows, and the names of the benchmarks that raised. The others still run."""
    rows, broken = [], []
    for name in names:
        print_progress(name)
        try:
            for row in BENCHMARKS[name](run):
                print_progress(f"  {table_line(row)}")
                rows.append(row)
        except Exception:
            traceback.print_exc()
            broken.append(name)
    return rows, broken


def main():
    arguments = parse_arguments()
    if arguments.list:
        return print("\n".join(BENCHMARKS))
    if os.getpid() != 1 or any(name == "eth0" for _, name in socket.if_nameindex()):
        sys.exit("Start this with Scripts/bench, which gives it namespaces of its own.")
    description = machine()
    # Not /tmp, which may be in memory, where a sync costs nothing.
    with tempfile.TemporaryDirectory(prefix="earshot-bench-", dir="/var/tmp") as folder:
        isolate_mounts(Path(folder))
        sizes = QUICK_SIZES if arguments.quick else Sizes()
        sizes = replace(sizes, load_seconds=arguments.seconds or sizes.load_seconds)
        options = {"skips_baselines": arguments.alone, "profiles": arguments.perf}
        run = Run(Path(folder), sizes, arguments.runs, **options)
        rows, broken = measure(run, arguments.only or BENCHMARKS)
        print("| Work | Earshot | Beside it | Target | |\n|---|---|---|---|---|")
        print(*map(table_line, rows), sep="\n")
        print(f"\nMedians of {arguments.runs} runs; ¹ ran once. {description}.", flush=True)
    if broken:
        sys.exit(f"These benchmarks broke: {', '.join(broken)}")


if __name__ == "__main__":
    main()
