"""What the benchmarks of one run share: its sizes, its files, and the way a copy is timed."""

import os
import random
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from hosts import two_hosts
from usage import MIB


@dataclass
class Row:
    work: str
    earshot: str
    beside: str
    target: str
    # None where the tool that the target names did not run.
    is_met: bool | None


@dataclass(frozen=True)
class Sizes:
    file: int = 1024 * MIB
    files: int = 10_000
    history: int = 1_000_000
    peers: int = 60
    readers: int = 1000
    pings: int = 1000
    load_seconds: int = 5
    idle_seconds: int = 30


TINY = Sizes(16 * MIB, 100, 1000, 10, 20, 20, 1, 2)


def duration(seconds):
    if seconds >= 0.9995:
        return f"{seconds:.2f} s"
    return f"{seconds * 1000:.{0 if seconds >= 0.01 else 2}f} ms"


def size(count):
    return f"{count >> 30} GiB" if count >= 1 << 30 else f"{count / MIB:.3g} MiB"


def notice(text):
    print(text, file=sys.stderr, flush=True)


def timed(work):
    start = time.perf_counter()
    work()
    return time.perf_counter() - start


class Run:
    def __init__(self, folder, sizes, runs, *, is_alone):
        self.folder = folder
        self.sizes = sizes
        self.runs = runs
        self.is_alone = is_alone
        # The other tools' times for each source, which several rows compare with.
        self.known_times = {}

    def new_folder(self):
        return Path(tempfile.mkdtemp(dir=self.folder))

    def hosts(self, **cable):
        return two_hosts(self.new_folder(), **cable)

    def has(self, program):
        if not self.is_alone and not shutil.which(program):
            notice(f"  {program} is missing, and is skipped.")
            return False
        return not self.is_alone

    def median(self, name, measure, *, runs=None):
        values = [measure() for _ in range(runs or self.runs)]
        notice(f"  {name}: {' '.join(f'{value:.4g}' for value in values)}")
        return statistics.median(values)

    @cached_property
    def large_file(self):
        path = self.new_folder() / "large.bin"
        with path.open("wb") as file:
            for _ in range(self.sizes.file // MIB):
                file.write(os.urandom(MIB))
        return path

    @cached_property
    def small_files(self):
        return self.make_files(self.sizes.files)

    def make_files(self, count):
        """Files of 1 to 16 KiB, a hundred to a folder."""
        top = self.new_folder() / "small"
        lengths = random.Random(count)
        for number in range(count):
            folder = top / f"{number // 100:04}"
            folder.mkdir(parents=True, exist_ok=True)
            (folder / f"{number}.bin").write_bytes(os.urandom(lengths.randint(1024, 16384)))
        return top

    @contextmanager
    def checking_copy(self, source, folder):
        os.sync()
        yield
        copy = folder / source.name
        subprocess.run(["diff", "--recursive", "--brief", source, copy], check=True)
        if copy.is_file():
            copy.unlink()
        else:
            # Deleting many files could slow the next run: ext4 avoids their inodes for a while.
            copy.rename(self.new_folder() / copy.name)

    def time_copy(self, source, folder, copy):
        """From the request until what `copy` has put in `folder` is synced. It is then compared."""
        with self.checking_copy(source, folder):
            return timed(lambda: (copy(), subprocess.run(["sync", "-f", folder], check=True)))
