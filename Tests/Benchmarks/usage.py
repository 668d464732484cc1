"""Memory and CPU usage of a process and its descendants, read from /proc."""

import re
import shutil
import subprocess
from pathlib import Path

MIB = 1 << 20


def threads(pid):
    """Yields the /proc directory of each thread of `pid` and of its descendants."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        try:
            children = (thread / "children").read_text().split()
        except (FileNotFoundError, ProcessLookupError):
            continue  # The thread has ended since the listing.
        yield thread
        for child in children:
            yield from threads(child)


def memory(pid, file, field):
    processes = {thread.parent.parent for thread in threads(pid)}
    return sum(
        int(re.search(rf"^{field}:\s+(\d+) kB", (process / file).read_text(), re.M)[1]) * 1024
        for process in processes
    )


def pss_bytes(pid):
    return memory(pid, "smaps_rollup", "Pss")


def anonymous_bytes(pid):
    """The part of the PSS that is no file's, and that the kernel therefore cannot drop."""
    return memory(pid, "smaps_rollup", "Pss_Anon")


def peak_rss_bytes(pid):
    return memory(pid, "status", "VmHWM")


def disk_read_bytes(pid):
    """What it has read from disks, and not from their cache."""
    return int(re.search(r"^read_bytes: (\d+)", Path(f"/proc/{pid}/io").read_text(), re.M)[1])


def cpu_seconds(pid):
    """CPU time of the live threads. `schedstat` has nanoseconds, where `stat` has only ticks."""
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads(pid)) / 1e9


def unshared_copy(program, folder):
    """Copies a program and its libraries, and returns the copy and the environment to run it in.

    PSS divides each page among its users, so a peer that ran the same files would halve the figure.
    """
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"=> (/\S+)", listing):
        shutil.copy(library, folder)
    return shutil.copy(program, folder), {"LD_LIBRARY_PATH": str(folder)}
