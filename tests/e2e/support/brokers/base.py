"""What the brokers share: a process that can be stopped and started again, and certificates."""

import os
import signal
import ssl
import subprocess
from dataclasses import dataclass
from pathlib import Path

from support.common import PATIENCE_SECONDS, TOOLS, Json, eventually

BROKERS = TOOLS / "brokers"


@dataclass
class Received:
    id: str
    body: Json


class Process:
    """It is up once `ready` appears in its output."""

    def __init__(self, command: list[str | Path], log: Path, ready: str, env: dict[str, str] | None = None) -> None:
        assert BROKERS.is_dir(), "run tests/install-brokers first"
        self.command, self.log, self.ready = command, log, ready
        self.env = os.environ | (env or {})

    def start(self) -> None:
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                self.command, env=self.env, stdin=subprocess.DEVNULL, stdout=log, stderr=log, cwd=self.log.parent
            )
        try:
            eventually(self.is_ready, f"{self.command[0]} to start")
        except BaseException:
            self.stop()
            raise

    def is_ready(self) -> bool:
        assert self.process.poll() is None, self.log.read_text()
        return self.ready in self.log.read_text()

    def stop(self) -> None:
        self.process.send_signal(signal.SIGTERM)
        self.process.wait(PATIENCE_SECONDS)


class Certificates:
    """A private authority, and one certificate from it that serves both ends of a connection."""

    def __init__(self, directory: Path) -> None:
        self.ca, self.certificate, self.key = (directory / name for name in ("ca.pem", "certificate.pem", "key.pem"))
        request = "openssl req -x509 -nodes -days 2 -newkey ec -pkeyopt ec_paramgen_curve:P-256"
        for arguments in (
            "-subj /CN=authority -keyout ca.key -out ca.pem",
            "-subj /CN=localhost -keyout key.pem -out certificate.pem -CA ca.pem -CAkey ca.key "
            "-addext basicConstraints=CA:FALSE -addext subjectAltName=DNS:localhost,IP:127.0.0.1",
        ):
            subprocess.run(f"{request} {arguments}".split(), cwd=directory, check=True, capture_output=True)

    @property
    def settings(self) -> Json:
        return {name: getattr(self, name).read_text() for name in ("ca", "certificate", "key")}

    def context(self, purpose: ssl.Purpose) -> ssl.SSLContext:
        context = ssl.create_default_context(purpose, cafile=self.ca)
        context.load_cert_chain(self.certificate, self.key)
        context.verify_mode = ssl.CERT_REQUIRED
        return context
