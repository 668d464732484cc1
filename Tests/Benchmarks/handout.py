"""One file for several members of a group at once."""

import os
import subprocess
from contextlib import ExitStack

from gateways import Gateway
from run import Row, format_duration, format_size, timed
from usage import disk_read_bytes

MEMBERS = 8


def drop_from_cache(path):
    os.sync()
    with path.open("rb") as file:
        os.posix_fadvise(file.fileno(), 0, 0, os.POSIX_FADV_DONTNEED)


def to_members(run):
    source = run.large_file
    with run.hosts() as (near, far), ExitStack() as stack:
        sender = stack.enter_context(Gateway(near, run.new_folder()))
        group = sender.post("/sessions", name="Class")["id"]
        members = [
            stack.enter_context(Gateway(far, run.new_folder(), port=8000 + number))
            for number in range(MEMBERS)
        ]
        for member in members:
            sender.await_discovery(member)
            sender.invite(member, session=group)
        sender.deliver(group, "hello")

        def send():
            for transfer in sender.post(f"/sessions/{group}/transfers", path=str(source))["items"]:
                sender.await_transfer({"items": [transfer]})

        drop_from_cache(source)
        before = disk_read_bytes(sender.process.pid)
        seconds = timed(send)
        readings = (disk_read_bytes(sender.process.pid) - before) / run.sizes.file
        for member in members:
            copy = member.downloads / source.name
            subprocess.run(["cmp", source, copy], check=True)
            copy.unlink()
    yield Row(
        f"{format_size(run.sizes.file)} to {MEMBERS} members at once¹",
        f"read from the disk **{readings:.2f}** times",
        f"all have it after {format_duration(seconds)}",
        "once",
        round(readings, 1) == 1,
    )
