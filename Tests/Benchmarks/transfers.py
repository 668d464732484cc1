"""Files, folders and streams."""

import json
from concurrent.futures import ThreadPoolExecutor

import baselines
import processors
from gateways import paired
from run import Row, format_duration, format_size, timed
from usage import MIB

ROUND_TRIP_MS = 20


def send_by_path(sender, session, source):
    sender.await_transfer(sender.post(f"/sessions/{session}/transfers", path=str(source)))


def send_by_curl(sender, session, source):
    url = f"{sender.url}/sessions/{session}/files/"
    sender.await_transfer(json.loads(sender.host.run("curl", "-fsS", "-T", source, url)))


def time_sending(run, pair, source, send=send_by_path):
    sender, receiver, session = pair
    return run.time_copy(source, receiver.downloads, lambda: send(sender, session, source))


def time_earshot(run, hosts, source, send=send_by_path, *, relayed=False):
    with paired(hosts, run.new_folder(), relayed=relayed) as pair:
        return run.median("Earshot", lambda: time_sending(run, pair, source, send))


def compare_with_baselines(run, title, source, target, **options):
    with run.hosts() as hosts:
        time = time_earshot(run, hosts, source, **options)
        if source not in run.baseline_times:
            tools = [
                ("rsync", "rsync", baselines.time_rsync),
                ("Syncthing¹", "syncthing", baselines.time_syncthing),
                ("croc¹", "croc", baselines.time_croc),
            ]
            times = {
                name: time(run, hosts, source)
                for name, tool, time in tools
                if run.can_compare_with(tool)
            }
            run.baseline_times[source] = times, baselines.time_cp(run, source)
    times, local_time = run.baseline_times[source]
    comparison = [f"{name} {format_duration(seconds)}" for name, seconds in times.items()]
    ratio = time / min(times.values()) if times else None
    return Row(
        title,
        format_duration(time) + (f", **{ratio:.2f} ×**" if ratio else ""),
        ", ".join([*comparison, f"local `cp` {format_duration(local_time)}"]),
        f"≤ {target} × the fastest peer",
        ratio and ratio <= target,
    )


def compare_when_masked(run, title, source, target, processor):
    """Beside rsync with the same mask, on its faster cipher."""
    if not processors.CAN_MASK:
        return
    processor.check_mask()
    title, goal = title + processor.remark, f"≤ {target} × rsync"
    with run.hosts() as hosts:
        for host in hosts:
            host.environment |= processor.environment
        time = time_earshot(run, hosts, source)
        if not run.can_compare_with("rsync"):
            yield Row(title, format_duration(time), "", goal, None)
            return
        rsync = min(
            baselines.time_rsync(run, hosts, source, cipher=cipher)
            for cipher in processor.ssh_ciphers
        )
    figure = f"{format_duration(time)}, **{time / rsync:.2f} ×**"
    yield Row(title, figure, f"rsync {format_duration(rsync)}", goal, time <= target * rsync)


def by_path_when_masked(run):
    for processor in (processors.WITHOUT_SHA, processors.WITHOUT_SHA_OR_AES):
        yield from compare_when_masked(run, "The same", run.large_file, 0.7, processor)


def small_files_when_masked(run):
    yield from compare_when_masked(run, "The same", run.small_files, 0.5, processors.WITHOUT_SHA)


def by_path(run):
    yield compare_with_baselines(
        run, f"{format_size(run.sizes.file)} file by path", run.large_file, 0.4
    )


def by_upload(run):
    yield compare_with_baselines(
        run, "The file by `curl -T`", run.large_file, 0.5, send=send_by_curl
    )


def through_relay(run):
    yield compare_with_baselines(run, "The file through a relay", run.large_file, 1.0, relayed=True)


def small_files(run):
    yield compare_with_baselines(
        run, f"{run.sizes.files:,} files of 1–16 KiB", run.small_files, 0.5
    )


def format_rate(bytes_per_second):
    return f"{bytes_per_second / MIB:.0f} MiB/s"


def on_gigabit(run):
    title, target = "The file at 1 Gbit/s", "≥ 97% of iperf3"
    with run.hosts() as hosts:
        hosts[0].shape("1gbit")
        earshot = run.sizes.file / time_earshot(run, hosts, run.large_file)
        if not (run.can_compare_with("iperf3") and run.can_compare_with("rsync")):
            yield Row(title, format_rate(earshot), "", target, None)
            return
        wire = baselines.rate_of_iperf(hosts, run.sizes.load_seconds)
        rsync = run.sizes.file / baselines.time_rsync(run, hosts, run.large_file, runs=1)
    yield Row(
        title,
        f"{format_rate(earshot)}, **{earshot / wire:.1%}**",
        f"iperf3¹ {format_rate(wire)}, rsync¹ {rsync / wire:.1%}",
        target,
        earshot >= 0.97 * wire,
    )


def with_delay(run):
    title, target = f"The small files with a {ROUND_TRIP_MS} ms round trip", "≤ 1.25 × rsync"
    with run.hosts(round_trip_ms=ROUND_TRIP_MS) as hosts:
        time = time_earshot(run, hosts, run.small_files)
        if not run.can_compare_with("rsync"):
            yield Row(title, format_duration(time), "", target, None)
            return
        rsync = baselines.time_rsync(run, hosts, run.small_files)
    figure = f"{format_duration(time)}, **{time / rsync:.2f} ×**"
    yield Row(title, figure, f"rsync {format_duration(rsync)}", target, time <= 1.25 * rsync)


def stream(run):
    """Pipes the file into `cksum` through Earshot and through ssh. Neither end limits the rate."""
    title, target = "A stream, curl to curl", "≥ 1.1 × the rate through ssh"
    source = run.large_file
    with run.hosts() as (near, far):
        expected = near.shell(f"cksum < {source}")

        def rate_of(pipe):
            sums = []
            seconds = timed(lambda: sums.append(pipe()))
            if sums != [expected]:
                raise RuntimeError(f"The stream arrived as {sums}, and not as {expected}")
            return run.sizes.file / seconds

        with paired((near, far), run.new_folder()) as (writer, reader, session):
            path = f"/sessions/{session}/streams/bench"

            def curl_to_curl():
                with ThreadPoolExecutor() as threads:
                    read = threads.submit(
                        far.shell, f"curl -fsSN {reader.url}{path}?wait=60 | cksum"
                    )
                    near.shell(f"curl -fsS -T - {writer.url}{path} < {source}")
                    return read.result()

            earshot = run.median("Earshot", lambda: rate_of(curl_to_curl))
        if not run.can_compare_with("ssh"):
            yield Row(title, format_rate(earshot), "", target, None)
            return
        with baselines.ssh_server((near, far), run.new_folder()) as login:
            script = f"{login} {far.address} cksum < {source}"
            ssh = run.median("ssh", lambda: rate_of(lambda: near.shell(script)))
    figure = f"{format_rate(earshot)}, **{earshot / ssh:.2f} ×**"
    yield Row(title, figure, f"ssh {format_rate(ssh)}", target, earshot >= 1.1 * ssh)
