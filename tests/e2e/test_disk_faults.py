"""What `waitpoint serve` does when its data directory lets it down."""

import resource
import signal

import pytest

from support.common import eventually, has

pytestmark = pytest.mark.hosts("local")


def test_a_write_that_fails_is_not_acknowledged_and_the_server_recovers(launch, code):
    host = launch()
    host.stop()
    # With this signal ignored, passing a limit on file sizes fails the write, as a full disk does.
    host.command = ["sh", "-c", 'trap "" XFSZ; exec "$@"', "sh", *host.command]
    host.start()
    wait = host.api.wait(code, businessKey="kept")
    limit = resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE)

    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, (1, limit[1]))
    event = {"eventCode": code, "businessKey": "kept", "idempotencyKey": "once"}
    refused = host.api.post("/v1/events", event)
    has(refused.expect(503), code="UNAVAILABLE")
    assert refused.headers["retry-after"]

    resource.prlimit(host.process.pid, resource.RLIMIT_FSIZE, limit)
    eventually(lambda: host.api.post("/v1/events", event).status in (200, 201), "the store to open again")
    has(host.api.closed(wait), status="RESUMED")
    host.stop(signal.SIGKILL)
    host.start()
    has(host.api.read(wait), status="RESUMED")


def test_a_directory_from_a_newer_version_is_refused_untouched(launch, terminal, code):
    host = launch()
    host.api.publish(code)
    host.stop()
    (host.data / "format").write_text("999\n")

    def contents():
        return {path: (path.stat().st_size, path.stat().st_mtime_ns) for path in host.data.rglob("*")}

    before = contents()
    assert "upgrade" in terminal.fails(host.api, "serve", "--data-dir", str(host.data), "--listen", "127.0.0.1:0")
    assert contents() == before
