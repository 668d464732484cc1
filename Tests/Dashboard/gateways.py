"""Real gateways and the servers around them, each a process that ends with its test."""

import http.client
import json
import os
import secrets
import signal
import socket
import subprocess
import time
from contextlib import ExitStack
from pathlib import Path
from urllib.parse import quote

PUBLIC = Path(__file__).resolve().parents[2] / "Public"
PATIENCE = 30


def is_private_network():
    """Gateways multicast on every interface, so there must be none that leads anywhere."""
    links = json.loads(subprocess.check_output(["ip", "-json", "link", "show", "up"]))
    return [link["ifname"] for link in links if link] == ["lo"]


def eventually(condition, what):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, f"Gave up waiting until {what}."
        time.sleep(0.03)
    return result


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A server that can be stopped and started again on the same port."""

    def __init__(self, command, log, port):
        self.command, self.log, self.port = command, log, port
        self.url = f"http://127.0.0.1:{port}"
        self.process = None

    def start(self):
        environment = {
            name: value
            for name, value in os.environ.items()
            if not name.startswith("EARSHOT_") and not name.lower().endswith("_proxy")
        }
        environment["EARSHOT_PUBLIC_DIR"] = str(PUBLIC)
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, env=environment, stdout=log, stderr=log)

        def is_up():
            assert self.process.poll() is None, self.log.read_text()
            return is_listening(self.port)

        eventually(is_up, f"{self.log.stem} listens")

    def stop(self, how=signal.SIGTERM):
        if self.process:
            self.process.send_signal(how)
            self.process.wait(PATIENCE)

    def kill(self):
        self.stop(signal.SIGKILL)


class Gateway(Process):
    def __init__(self, command, home, port):
        self.data, self.downloads = home / "data", home / "Downloads"
        folders = ["--data-dir", self.data, "--downloads", self.downloads]
        super().__init__([*command, *folders, "--http", f"127.0.0.1:{port}"], home / "log", port)

    def start(self):
        super().start()
        self.token = (self.data / "token").read_text().strip()
        me = self.get("self")
        self.id, self.name, self.peer_port = me["id"], me["name"], me["port"]

    def connect(self):
        return http.client.HTTPConnection("127.0.0.1", self.port, timeout=PATIENCE)

    def call(self, method, path, body=None, headers=None):
        connection = self.connect()
        content = json.dumps(body) if isinstance(body, dict) else body
        headers = {"Authorization": f"Bearer {self.token}", **(headers or {})}
        try:
            connection.request(method, f"/api/v1/{path}", content, headers)
            response = connection.getresponse()
            text = response.read()
        finally:
            connection.close()
        assert response.status < 300, f"{method} {path}: {text.decode()}"
        return json.loads(text or "null")

    def get(self, path):
        return self.call("GET", path)

    def items(self, path):
        return self.get(path)["items"]

    def post(self, path, /, **fields):
        return self.call("POST", path, fields or None)

    def patch(self, path, **fields):
        return self.call("PATCH", path, fields)

    def invite(self, other, **fields):
        """Returns the invitation as `other` has it."""
        eventually(lambda: other.id in [peer["id"] for peer in self.items("peers")], "it is found")
        sent = self.post("invitations", peer=other.id, **fields)
        return eventually(
            lambda: next((one for one in other.items("invitations") if one["id"] == sent["id"]), 0),
            "the invitation arrives",
        )

    def meet(self, other, **fields):
        """Returns the ID of the session that both are then in."""
        invitation = self.invite(other, **fields)
        other.post(f"invitations/{invitation['id']}/accept")
        session = self.get(f"invitations/{invitation['id']}?wait={PATIENCE}")["session"]
        eventually(lambda: session in [one["id"] for one in other.items("sessions")], "it opens")
        return session

    def pending(self):
        return eventually(lambda: self.items("invitations?state=pending"), "one is pending")[0]

    def say(self, session, text):
        message = self.post(f"sessions/{session}/messages", text=text)
        return self.get(f"messages/{message['id']}?wait={PATIENCE}")

    def texts(self, session):
        return [message["text"] for message in self.items(f"sessions/{session}/messages")]

    def upload(self, session, name, content):
        return self.call("PUT", f"sessions/{session}/files/{quote(name, safe='')}", content)[
            "items"
        ]

    def send(self, session, name, content):
        for transfer in self.upload(session, name, content):
            self.get(f"transfers/{transfer['id']}?wait={PATIENCE}")

    def received(self, name):
        path = self.downloads / name
        eventually(path.exists, f"{name} lands")
        return path


class Network(ExitStack):
    """Starts processes whose gateways meet only each other."""

    def __init__(self, binary, folder):
        super().__init__()
        self.binary, self.folder = binary, folder
        self.service = f"t{secrets.token_hex(5)}"

    def gateway(self, name, *options):
        port = free_port()
        home = self.folder / f"gateway-{port}"
        home.mkdir()
        identity = ["--name", name, "--service", self.service, "--port", str(free_port())]
        return self._run(Gateway([self.binary, *identity, *options], home, port))

    def relay(self):
        port = free_port()
        command = [self.binary, "relay", "--http", f"127.0.0.1:{port}"]
        return self._run(Process(command, self.folder / "relay.log", port))

    def gateway_behind_relay(self, name, friend, *options):
        """Starts a relay, and a gateway that reaches `friend` through it alone."""
        link = friend.patch("self", relay=self.relay().url)["relay"]["link"]
        return self.gateway(name, "--relay", link, "--relay-only", *options)

    def nginx(self, gateway):
        """A proxy with nginx's default buffering, which serves the gateway under /earshot/."""
        port = free_port()
        kinds = ["client_body", "proxy", "fastcgi", "uwsgi", "scgi"]
        folders = " ".join(f"{kind}_temp_path {kind};" for kind in kinds)
        config = self.folder / "nginx.conf"
        config.write_text(f"""
            daemon off; master_process off; user root; pid nginx.pid; error_log stderr;
            events {{}}
            http {{
              access_log off; {folders}
              server {{
                listen 127.0.0.1:{port};
                location /earshot/ {{ proxy_pass {gateway.url}/; }}
              }}
            }}""")
        command = ["nginx", "-e", "stderr", "-p", self.folder, "-c", config]
        return self._run(Process(command, self.folder / "nginx.log", port))

    def throttle(self):
        """Slows loopback, so that a transfer lasts long enough to be watched."""
        shaper = ["tbf", "rate", "80mbit", "burst", "256kb", "latency", "20ms"]
        subprocess.run(["tc", "qdisc", "add", "dev", "lo", "root", *shaper], check=True)
        self.callback(subprocess.run, ["tc", "qdisc", "delete", "dev", "lo", "root"], check=True)

    def _run(self, process):
        self.callback(process.kill)
        process.start()
        return process
