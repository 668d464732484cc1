"""Processors without SHA or AES instructions, which any x86 machine can act by masking them."""

import os
import re
import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass(frozen=True)
class Processor:
    # What follows a row's title.
    remark: str
    mask: str | None
    # The flags of /proc/cpuinfo that the mask hides, each with an algorithm that it slows.
    hides: tuple[tuple[str, str], ...] = ()

    @property
    def environment(self):
        return {"OPENSSL_ia32cap": self.mask} if self.mask else {}

    @property
    def ssh_ciphers(self):
        """Those of which either may be the faster."""
        lacks_aes = any(flag == "aes" for flag, _ in self.hides)
        return ["aes128-gcm@openssh.com"] + ["chacha20-poly1305@openssh.com"] * lacks_aes

    def check_mask(self):
        """Raises unless OpenSSL is slower with the mask, where the machine has what that hides."""
        flags = Path("/proc/cpuinfo").read_text().split()
        for flag, algorithm in self.hides:
            if flag in flags and rate(algorithm, self.environment) > rate(algorithm, {}) / 1.5:
                raise RuntimeError(f"The mask {self.mask} does not slow {algorithm}")


def rate(algorithm, environment):
    speed = ["openssl", "speed", "-mr", "-seconds", "1", "-bytes", "16384", "-evp", algorithm]
    output = subprocess.run(
        speed, env=os.environ | environment, capture_output=True, text=True, check=True
    ).stdout
    return float(re.search(r"^\+F:.*:([\d.]+)$", output, re.M)[1])


SHA, AES = ("sha_ni", "sha256"), ("aes", "aes-128-gcm")
AS_IT_IS = Processor("", None)
WITHOUT_SHA = Processor(", without SHA instructions", ":~0x20000000", (SHA,))
WITHOUT_SHA_OR_AES = Processor(
    ", without SHA or AES instructions", "~0x200000200000000:~0x20000000", (SHA, AES)
)
CAN_MASK = os.uname().machine == "x86_64"
