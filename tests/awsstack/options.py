"""The command line and the environment of tests/stack."""

import argparse
import hashlib
import ipaddress
import os
import secrets
from dataclasses import dataclass
from pathlib import Path

_PASSED_THROUGH = ("TZ", "WAITPOINT_TEST_CLOCK")
_DESCRIPTION = """Runs Waitpoint's AWS deployment on loopback. WAITPOINT_ADMIN_KEY sets the admin key,
WAITPOINT_BIN_DIR names a folder of built functions, and TZ and WAITPOINT_TEST_CLOCK reach every function."""


@dataclass(frozen=True)
class Options:
    listen: tuple[str, int]
    template: Path
    parameters: dict[str, str]
    environment: dict[str, str]
    binaries: Path
    # Set only when the stack made the key, and must therefore show it.
    new_admin_key: str | None

    @property
    def clock_file(self) -> Path | None:
        name = self.environment.get("WAITPOINT_TEST_CLOCK")
        return Path(name) if name else None


def _loopback(text: str) -> tuple[str, int]:
    host, _, port = text.rpartition(":")
    try:
        if ipaddress.IPv4Address(host).is_loopback and 0 <= int(port) <= 65535:
            return host, int(port)
    except ValueError:
        pass
    raise argparse.ArgumentTypeError("give 127.0.0.1:PORT; the control routes take no key, so it must be loopback")


def _assignment(text: str) -> tuple[str, str]:
    name, equals, value = text.partition("=")
    if not (name and equals):
        raise argparse.ArgumentTypeError(f"{text!r} is not NAME=VALUE")
    return name, value


def parse() -> Options:
    parser = argparse.ArgumentParser(prog="tests/stack", description=_DESCRIPTION)
    parser.add_argument(
        "--listen", type=_loopback, default="127.0.0.1:0", metavar="127.0.0.1:PORT", help="default: a free port"
    )
    for name, about in (("--parameter", "a template parameter"), ("--env", "a variable for every function")):
        parser.add_argument(name, type=_assignment, action="append", default=[], metavar="NAME=VALUE", help=about)
    default_template = Path(__file__).resolve().parents[2] / "infra/template.yaml"
    parser.add_argument("--template", type=Path, default=default_template, help="default: infra/template.yaml")
    arguments = parser.parse_args()

    given_key = os.environ.get("WAITPOINT_ADMIN_KEY")
    key = given_key or secrets.token_hex(32)
    return Options(
        listen=arguments.listen,
        template=arguments.template,
        parameters={"AdminKeySha256": hashlib.sha256(key.encode()).hexdigest()} | dict(arguments.parameter),
        environment={name: os.environ[name] for name in _PASSED_THROUGH if name in os.environ} | dict(arguments.env),
        binaries=Path(os.environ["WAITPOINT_BIN_DIR"]).resolve(),
        new_admin_key=None if given_key else key,
    )
