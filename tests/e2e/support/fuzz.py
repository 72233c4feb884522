"""Runs Schemathesis against `waitpoint serve`, with `python -m support.fuzz FOLDER SCHEMATHESIS [OPTIONS]`.

Generated requests name random webhooks, queues and buckets, so this runs only in a network namespace
from which there is no way out.
"""

import fcntl
import os
import socket
import struct
import subprocess
import sys
from pathlib import Path

from support.client import Client
from support.common import ROOT, eventually
from support.flows import Flow, define, ended, start, task
from support.hosts import ADMIN_KEY, Local, Settings

CHECKS = "not_a_server_error,status_code_conformance,content_type_conformance,response_schema_conformance"
SIOCSIFFLAGS, IFF_UP = 0x8914, 1


def raise_the_only_interface() -> None:
    with socket.socket() as control:
        # A new namespace has no route at all; one that has is somebody's real network.
        assert len(Path("/proc/net/route").read_text().splitlines()) <= 1, "run this under `unshare --net`"
        fcntl.ioctl(control, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def fill(api: Client, files: Path) -> dict[str, str]:
    """Stores records of every kind, as random requests seldom do. Returns the variables of schemathesis.toml."""
    publish = {"type": "publish", "eventCode": "echo"}
    unreachable = {"type": "webhook", "url": "http://127.0.0.1:1/"}
    api.delivery(api.trigger(unreachable, publish, businessKey="k", payload={"n": 1}), "PENDING")
    api.cancel(api.wait("never", businessKey="k", timeoutSeconds=60, filter={"parameter": "$.n", "value": 2}))
    both = {"sources": [{"eventCode": "a"}, {"eventCode": "b"}], "combine": "ALL", "skipOn": [{"eventCode": "c"}]}
    api.post("/v1/waits", both).expect(201)
    api.publish("a")

    approver = api.account("APPROVER", notify=[unreachable])
    approver.decide(api.ask(approver, businessKey="k"), "APPROVE", comment="fine").expect(200)

    source = define(api, "event-sources", {"eventCode": "held"})
    define(api, "timeout-handlers", {"eventSource": source, "actions": [publish]})
    define(api, "hooks", {"scheme": "github", "secrets": ["a-secret-of-some-length"], "event": {"eventCode": "pushed"}})
    for _ in range(2):
        api.publish("held")
    api.closed(api.post("/v1/waits", {"eventSource": source}).expect(201))

    resource = define(api, "file-resources", {"kind": "LOCAL", "root": str(files)})
    probe = {"fileResourceId": resource, "eventCode": "landed", "minStableAgeSeconds": 0}
    probe_task = task(api, "PROBE_FILE", probe, schedule={"expression": "rate(1 hour)"})
    ended(api, start(api, probe_task))
    start(api, task(api, "WAIT_APPROVAL", {"allowedOperatorIds": [approver.name]}))
    flow = Flow(api)
    flow.save(flow.step("a"), flow.step("b"))
    flow.send("a")
    flow.only_run()
    eventually(lambda: api.get("/v1/status").expect(200)["schedules"], "the schedule")
    return {
        "ADMIN_KEY": ADMIN_KEY,
        "APPROVAL_ID": api.ask(approver)["id"],
        "APPROVER_KEY": str(approver.key),
        "PROBE_TASK": probe_task,
    }


def main(folder: Path, schemathesis: str, *options: str) -> int:
    raise_the_only_interface()
    files = folder / "files"
    (files / "in").mkdir(parents=True)
    (files / "a.csv").write_text("a")
    host = Local(folder, Settings(flags=["--allow-host", "127.0.0.1:1", "--file-root", str(files)]))
    host.start()
    try:
        variables = os.environ | fill(host.api, files)
        command = [schemathesis, "--config-file", str(ROOT / "tests/clients/schemathesis.toml"), "run"]
        command += [str(ROOT / "docs/openapi.json"), "--url", host.url, "--checks", CHECKS]
        return subprocess.run([*command, *options], cwd=folder, env=variables, check=False).returncode
    finally:
        host.close()


if __name__ == "__main__":
    sys.exit(main(Path(sys.argv[1]), *sys.argv[2:]))
