"""Runs the benchmarks, and prints their table. Start it with Scripts/bench."""

import argparse
import os
import re
import socket
import sys
import tempfile
import traceback
from pathlib import Path

import crowd
import footprint
import messages
import scaling
import transfers
from hosts import seal_off
from run import TINY, Run, Sizes, notice

BENCHMARKS = {
    "path": transfers.by_path,
    "upload": transfers.by_upload,
    "relay": transfers.through_relay,
    "files": transfers.small_files,
    "gigabit": transfers.on_gigabit,
    "delay": transfers.with_delay,
    "stream": transfers.stream,
    "latency": messages.at_rest,
    "busy-latency": messages.during_transfer,
    "messages": messages.throughput,
    "readers": messages.feed_readers,
    "idle": footprint.idle,
    "start": footprint.start,
    "presence": footprint.presence,
    "more-files": scaling.more_files,
    "more-history": scaling.more_history,
    "more-peers": scaling.more_peers,
    "crowd": crowd.one_link,
}
VERDICTS = {True: "met", False: "**missed**", None: "not compared"}


def parse_arguments():
    parser = argparse.ArgumentParser(prog="Scripts/bench")
    parser.add_argument("--only", action="append", choices=BENCHMARKS, metavar="NAME")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=3, metavar="N")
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
    return f"| {row.work} | {row.earshot} | {row.beside} | {row.target} | {VERDICTS[row.is_met]} |"


def measure(run, names):
    """A benchmark that breaks does not stop the others."""
    rows, broken = [], []
    for name in names:
        notice(name)
        try:
            for row in BENCHMARKS[name](run):
                notice(f"  {table_line(row)}")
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
        seal_off(Path(folder))
        sizes = TINY if arguments.quick else Sizes()
        run = Run(Path(folder), sizes, arguments.runs, is_alone=arguments.alone)
        rows, broken = measure(run, arguments.only or BENCHMARKS)
        print("| Work | Earshot | Beside it | Target | |\n|---|---|---|---|---|")
        print(*map(table_line, rows), sep="\n")
        print(f"\nMedians of {arguments.runs} runs; ¹ ran once. {description}.", flush=True)
    if broken:
        sys.exit(f"These benchmarks broke: {', '.join(broken)}")


if __name__ == "__main__":
    main()
