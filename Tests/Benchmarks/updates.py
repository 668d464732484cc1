"""Sending a folder again, and a sparse file."""

import os
import random
import shutil
import subprocess
import time
from contextlib import contextmanager
from dataclasses import dataclass

import baselines
from gateways import paired
from run import Row, format_duration, format_size, timed
from usage import MIB, peak_rss_bytes


@dataclass
class Cost:
    seconds: float
    wire_bytes: int

    def __str__(self):
        return f"{format_duration(self.seconds)}, {self.wire_bytes / 1000:,.0f} kB"


def wire_bytes(host):
    """In both directions, with all headers."""
    line = next(line for line in host.run("cat", "/proc/net/dev").splitlines() if "eth0" in line)
    counts = line.split(":")[1].split()
    return int(counts[0]) + int(counts[8])


def cost_of(run, name, host, copy, *, before=lambda: None):
    traffic = []

    def measure():
        before()
        os.sync()
        start = wire_bytes(host)
        seconds = timed(copy)
        traffic.append(wire_bytes(host) - start)
        return seconds

    return Cost(run.median(name, measure), max(traffic))


def update(pair, source):
    sender, _, session = pair
    started = sender.post(f"/sessions/{session}/transfers", path=str(source), update=True)
    sender.await_transfer(started)


@contextmanager
def by_earshot(run, hosts, source):
    """These two yield the call that brings the copy up to date and syncs it, and its folder."""
    with paired(hosts, run.new_folder()) as pair:
        yield lambda: update(pair, source), pair[1].downloads


@contextmanager
def by_rsync(run, hosts, source, *options):
    near, far = hosts
    folder = run.new_folder()
    with baselines.ssh_server(hosts, run.new_folder()) as ssh:

        def copy():
            near.run("rsync", "-a", *options, "-e", ssh, source, f"{far.address}:{folder}")
            subprocess.run(["sync", "-f", folder], check=True)

        yield copy, folder


def check_copy(source, folder):
    subprocess.run(["diff", "--recursive", "--brief", source, folder / source.name], check=True)


def costs_of_updating(run, name, tool, hosts, source):
    """With none of the files changed, and with 1% of them."""
    files = sorted(source.rglob("*.bin"))
    choices = random.Random(1)

    def change_some():
        # rsync goes by size and date, in whole seconds.
        time.sleep(1)
        for path in choices.sample(files, len(files) // 100):
            path.write_bytes(os.urandom(path.stat().st_size))

    with tool(run, hosts, source) as (copy, folder):
        copy()
        unchanged = cost_of(run, f"{name}, none changed", hosts[0], copy)
        changed = cost_of(run, f"{name}, 1% changed", hosts[0], copy, before=change_some)
        check_copy(source, folder)
    return unchanged, changed


def again(run):
    for count in (run.sizes.files, run.sizes.files * 10):
        source = run.make_files(count)
        titles = [f"{count:,} files again, {share} changed" for share in ("none", "1%")]
        targets = ["≤ 1.0 × rsync's time, 2 × its bytes", "≤ 0.75 × rsync's time"]
        with run.hosts() as hosts:
            own = costs_of_updating(run, "Earshot", by_earshot, hosts, source)
            if not run.can_compare_with("rsync"):
                for title, cost, target in zip(titles, own, targets, strict=True):
                    yield Row(title, str(cost), "", target, None)
                continue
            rsync = costs_of_updating(run, "rsync", by_rsync, hosts, source)
        times = [own[index].seconds / rsync[index].seconds for index in (0, 1)]
        traffic = own[0].wire_bytes / rsync[0].wire_bytes
        figure = f"{own[0]}, **{times[0]:.2f} ×** and **{traffic:.2f} ×**"
        yield Row(
            titles[0], figure, f"rsync {rsync[0]}", targets[0], times[0] <= 1 and traffic <= 2
        )
        figure = f"{own[1]}, **{times[1]:.2f} ×**"
        yield Row(titles[1], figure, f"rsync {rsync[1]}", targets[1], times[1] <= 0.75)


def many_again(run):
    """The files are empty, since an update reads none of those that are unchanged."""

    def measure(count):
        source = run.new_folder() / "many"
        for number in range(count):
            folder = source / f"{number // 100:04}"
            if number % 100 == 0:
                folder.mkdir(parents=True)
            (folder / f"{number}.bin").touch()
        with run.hosts() as hosts, paired(hosts, run.new_folder()) as pair:
            update(pair, source)
            cost = cost_of(run, f"{count} files", hosts[0], lambda: update(pair, source))
            peak = max(peak_rss_bytes(gateway.process.pid) for gateway in pair[:2])
        return cost.seconds, peak

    larger = run.sizes.files * 100
    (small_seconds, _), (seconds, peak) = measure(larger // 10), measure(larger)
    yield Row(
        f"{larger // 10:,} → {larger:,} files again, none changed",
        f"time **{seconds / small_seconds:.1f} ×**, **{format_size(peak)}**",
        f"{format_duration(small_seconds)} → {format_duration(seconds)}",
        "≤ 10 ×, < 100 MiB",
        seconds <= 10 * small_seconds and peak < 100 * MIB,
    )


def sparse(run):
    size, pieces = run.sizes.file * 10, run.sizes.file * 100 // (1024 * MIB)
    source = run.new_folder() / "disk.img"
    with source.open("wb") as image:
        for piece in range(pieces):
            image.seek(size // pieces * piece // 4096 * 4096)
            image.write(os.urandom(MIB))
        image.truncate(size)

    def measure(name, tool, hosts, *options):
        with tool(run, hosts, source, *options) as (copy, folder):
            arrived = folder / source.name
            cost = cost_of(
                run, name, hosts[0], copy, before=lambda: arrived.unlink(missing_ok=True)
            )
            check_copy(source, folder)
            room = arrived.stat().st_blocks * 512
        shutil.rmtree(folder)
        text = f"{format_size(cost.wire_bytes)} on the wire, {format_size(room)} on the disk"
        return f"{text}, {format_duration(cost.seconds)}", max(cost.wire_bytes, room)

    with run.hosts() as hosts:
        figure, most = measure("Earshot", by_earshot, hosts)
        can_compare = run.can_compare_with("rsync")
        rsync = f"`rsync -S` {measure('rsync', by_rsync, hosts, '-S')[0]}" if can_compare else ""
    yield Row(
        f"A sparse file of {format_size(size)} that holds {pieces} MiB",
        figure,
        rsync,
        f"< {1.1 * pieces:.3g} MiB",
        most < 1.1 * pieces * MIB,
    )
