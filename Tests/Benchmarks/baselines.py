"""The tools that Earshot is compared with. Each is set up to use only servers started here."""

import http.client
import json
import subprocess
from contextlib import ExitStack, closing, contextmanager

from hosts import wait_for

CROC_PORT = 9009
SYNCTHING_API_PORT = 8384
SYNCTHING_CONFIG = """<configuration version="51">
  <folder id="bench" path="{folder}" rescanIntervalS="0" fsWatcherEnabled="false">{shares}</folder>
  {devices}
  <gui enabled="true"><address>127.0.0.1:{port}</address><apikey>bench</apikey></gui>
  <options>
    <listenAddress>tcp://{address}:22000</listenAddress>
    <globalAnnounceEnabled>false</globalAnnounceEnabled>
    <localAnnounceEnabled>false</localAnnounceEnabled>
    <relaysEnabled>false</relaysEnabled>
    <natEnabled>false</natEnabled>
    <stunKeepaliveStartS>0</stunKeepaliveStartS>
    <urAccepted>-1</urAccepted>
    <autoUpgradeIntervalH>0</autoUpgradeIntervalH>
    <crashReportingEnabled>false</crashReportingEnabled>
    <setLowPriority>false</setLowPriority>
  </options>
</configuration>"""


@contextmanager
def ssh_server(hosts, folder, cipher="aes128-gcm@openssh.com"):
    """Runs sshd on the second host, and yields the command that logs in there."""
    far = hosts[1]
    key, config = folder / "key", folder / "sshd_config"
    far.run("ssh-keygen", "-q", "-t", "ed25519", "-N", "", "-f", key)
    (folder / "known").write_text(f"{far.address} {key.with_suffix('.pub').read_text()}")
    # An empty home keeps the user's shell start-up files out of the time.
    config.write_text(
        f"ListenAddress {far.address}\nHostKey {key}\nAuthorizedKeysFile {key}.pub\nPidFile none\n"
        f"StrictModes no\nPasswordAuthentication no\nSetEnv HOME={folder}\n"
    )
    with far.serving(22, "/usr/sbin/sshd", "-D", "-e", "-f", config):
        yield (
            f"ssh -F none -i {key} -o UserKnownHostsFile={folder}/known -o BatchMode=yes"
            f" -o IdentitiesOnly=yes -c {cipher}"
        )


def time_cp(run, source):
    folder = run.new_folder()

    def copy():
        subprocess.run(["cp", "-r", "--reflink=never", source, folder], check=True)

    return run.median("cp", lambda: run.time_copy(source, folder, copy))


def time_rsync(run, hosts, source, *, runs=None, **ssh_options):
    near, far = hosts
    folder = run.new_folder()
    with ssh_server(hosts, run.new_folder(), **ssh_options) as ssh:

        def copy():
            near.run("rsync", "-a", "-e", ssh, source, f"{far.address}:{folder}")

        return run.median("rsync", lambda: run.time_copy(source, folder, copy), runs=runs)


def time_croc(run, hosts, source):
    near, far = hosts
    folder, log = run.new_folder(), run.new_folder() / "sender.log"
    croc = ["croc", "--relay", f"{near.address}:{CROC_PORT}", "--relay6", "", "--yes"]
    croc += ["--no-compress", "--ignore-stdin", "--disable-clipboard"]
    secret = {"CROC_SECRET": "1234-bench-bench"}

    def sender_has_joined():
        return near.run("ss", "-Htn", "state", "established", f"dport = :{CROC_PORT}")

    def copy():
        with near.running(*croc, "send", "--no-local", source, environment=secret, log=log):
            wait_for("croc's sender", sender_has_joined, every=0.05)
            far.run(*croc, "--quiet", "--out", folder, environment=secret)

    with near.serving(CROC_PORT, "croc", "relay", "--host", near.address):
        return run.median("croc", lambda: run.time_copy(source, folder, copy), runs=1)


class Syncthing:
    def __init__(self, host, home, program="syncthing", environment=None):
        self.host, self.home, self.program, self.environment = host, home, program, environment
        self.folder = home / "shared"
        host.run("syncthing", "generate", "--home", home, "--no-port-probing")
        self.id = host.run("syncthing", "device-id", "--home", home).strip()

    def running(self, devices):
        (self.home / "config.xml").write_text(
            SYNCTHING_CONFIG.format(
                folder=self.folder,
                port=SYNCTHING_API_PORT,
                address=self.host.address,
                shares="".join(f'<device id="{device.id}"/>' for device in devices),
                devices="".join(
                    f'<device id="{device.id}"><address>tcp://{device.host.address}:22000</address>'
                    "</device>"
                    for device in devices
                ),
            )
        )
        options = ["--home", self.home, "--no-browser", "--no-restart", "--no-upgrade"]
        return self.host.running(self.program, "serve", *options, environment=self.environment)

    def call(self, method, path):
        with closing(http.client.HTTPConnection("127.0.0.1", SYNCTHING_API_PORT)) as client:
            with self.host.entered():
                client.request(method, f"/rest{path}", headers={"X-API-Key": "bench"})
            return json.loads(client.getresponse().read() or "null")

    def is_connected(self):
        connections = self.call("GET", "/system/connections")["connections"]
        return any(connection["connected"] for connection in connections.values())

    def has_synced(self, count):
        status = self.call("GET", "/db/status?folder=bench")
        return status["localFiles"] == count and status["needTotalItems"] == 0


@contextmanager
def syncthing_pair(run, hosts, **far_settings):
    devices = [
        Syncthing(hosts[0], run.new_folder()),
        Syncthing(hosts[1], run.new_folder(), **far_settings),
    ]
    with ExitStack() as stack:
        for device in devices:
            device.process = stack.enter_context(device.running(devices))
            wait_for("Syncthing", lambda d=device: d.call("GET", "/system/ping"), every=0.1)
        wait_for("Syncthing to connect", devices[0].is_connected, every=0.1, limit=120)
        yield devices


def time_syncthing(run, hosts, source):
    count = 1 if source.is_file() else sum(1 for _ in source.rglob("*.bin"))
    with syncthing_pair(run, hosts) as (near, far):
        wait_for(
            "the first scan", lambda: near.call("GET", "/db/status?folder=bench")["state"] == "idle"
        )
        near.host.run("cp", "--archive", "--link", source, near.folder)

        def copy():
            near.call("POST", "/db/scan?folder=bench")
            wait_for("Syncthing's copy", lambda: far.has_synced(count), every=0.2)

        return run.median("Syncthing", lambda: run.time_copy(source, far.folder, copy), runs=1)


def rate_of_iperf(hosts, seconds):
    """In bytes a second, as the receiver counts them."""
    near, far = hosts
    with far.serving(5201, "iperf3", "--server", "--bind", far.address):
        report = near.run("iperf3", "--client", far.address, "--time", seconds, "--json")
    return json.loads(report)["end"]["sum_received"]["bits_per_second"] / 8
