"""What a process and its children take of the machine."""

import re
import shutil
import subprocess
from pathlib import Path

MIB = 1 << 20


def threads(pid):
    """Those of its descendants too."""
    for thread in Path(f"/proc/{pid}/task").iterdir():
        yield thread
        for child in (thread / "children").read_text().split():
            yield from threads(child)


def memory(pid, file, field):
    processes = {thread.parent.parent for thread in threads(pid)}
    return sum(
        int(re.search(rf"^{field}:\s+(\d+) kB", (process / file).read_text(), re.M)[1]) * 1024
        for process in processes
    )


def proportional_memory(pid):
    return memory(pid, "smaps_rollup", "Pss")


def peak_memory(pid):
    return memory(pid, "status", "VmHWM")


def processor_seconds(pid):
    """Of the threads that are alive. The scheduler counts nanoseconds, where `stat` has ticks."""
    return sum(int((thread / "schedstat").read_text().split()[0]) for thread in threads(pid)) / 1e9


def unshared_copy(program, folder):
    """Copies a program and its libraries, and returns the copy and the environment to run it in.

    PSS divides each page among its users, so a peer that ran the same files would halve the figure.
    """
    listing = subprocess.run(["ldd", program], capture_output=True, text=True).stdout
    for library in re.findall(r"=> (/\S+)", listing):
        shutil.copy(library, folder)
    return shutil.copy(program, folder), {"LD_LIBRARY_PATH": str(folder)}
