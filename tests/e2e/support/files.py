"""Places for probes to look into, each with the host that reaches it.

folder    a local folder, through `serve`
moto      moto's S3, through `serve`
minio     MinIO, through `serve`
deployed  moto's S3, through tests/stack
"""

import os
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import boto3
import pytest

from support.aws import Moto
from support.common import DAY, Json, in_parallel, unique
from support.flows import run_task, save_probe
from support.hosts import Host, Server, Settings, Stack, new_host

NOTIFYING_BUCKET = "notifying"
SECRET = "secret-of-the-test"
# Root reads any folder, unless it gives these up.
WITHOUT_OVERRIDE = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"] if os.geteuid() == 0 else []


def on(*kinds: str) -> pytest.MarkDecorator:
    """Runs a test on these places; `-m` selects them by their host."""
    params = [pytest.param(it, marks=pytest.mark.stack if it == "deployed" else pytest.mark.local) for it in kinds]
    return pytest.mark.parametrize("site", params, indirect=True)


everywhere = on("folder", "moto", "minio", "deployed")
on_s3 = on("moto", "minio", "deployed")


class Minio(Server):
    health_path = "/minio/health/cluster"

    def __init__(self, directory: Path) -> None:
        super().__init__(directory)
        self.env |= {"MINIO_UPDATE": "off", "MINIO_BROWSER": "off", "HOME": str(directory)}
        self.env |= {"MINIO_ROOT_USER": "test", "MINIO_ROOT_PASSWORD": SECRET}
        self.command = ["minio", "server", "--address", f"127.0.0.1:{self.port}", str(directory / "data")]


class Site(ExitStack):
    def __init__(self, kind: str, directory: Path) -> None:
        super().__init__()
        self.kind = kind
        self.file_root = directory / "files"
        self.file_root.mkdir()
        try:
            self.start(directory)
        except BaseException:
            self.close()
            raise

    def start(self, directory: Path) -> None:
        buckets = f"arn:aws:s3:::probed-*,arn:aws:s3:::{NOTIFYING_BUCKET}"
        settings = Settings(flags=["--file-root", str(self.file_root)], parameters={"ProbeBucketArns": buckets})
        endpoint = None
        if self.kind in ("moto", "minio"):
            (directory / "s3").mkdir()
            server = (Moto if self.kind == "moto" else Minio)(directory / "s3")
            server.start()
            self.callback(server.stop)
            # With a name rather than an address, the SDK would put the bucket in the host's name.
            endpoint, variable = server.url, "AWS_ENDPOINT_URL" if self.kind == "moto" else "AWS_ENDPOINT_URL_S3"
            settings.env = {variable: f"http://localhost:{server.port}", "AWS_SECRET_ACCESS_KEY": SECRET}
        self.host: Host = new_host("stack" if self.kind == "deployed" else "local", directory, settings)
        if self.kind == "folder":
            self.host.command[:0] = WITHOUT_OVERRIDE
        self.host.start()
        self.callback(self.host.close)
        if isinstance(self.host, Stack):
            endpoint = self.host.info()["awsEndpoint"]
        keys = {"aws_access_key_id": "test", "aws_secret_access_key": SECRET}
        self.s3: Any = endpoint and boto3.client("s3", endpoint_url=endpoint, region_name="us-east-1", **keys)


class Inbox:
    """A file resource of one test's own, and the events that probes of it give."""

    def __init__(self, site: Site, bucket: str | None = None) -> None:
        self.site, self.host, self.api, self.s3 = site, site.host, site.host.api, site.s3
        self.name, self.code = unique("inbox"), unique("file.landed")
        self.root, self.bucket, self.prefix = site.file_root / self.name, bucket or unique("probed"), self.name
        if self.s3:
            self.s3.create_bucket(Bucket=self.bucket)
            self.resource = {"kind": "S3", "bucket": self.bucket, "prefix": self.prefix}
        else:
            self.root.mkdir()
            self.resource = {"kind": "LOCAL", "root": str(self.root)}
        self.api.put(f"/v1/file-resources/{self.name}", self.resource).expect(201)

    def put(self, *paths: str, content: bytes = b"") -> None:
        """A path that ends in a slash is a folder, or on S3 a folder marker."""

        def put_one(path: str) -> None:
            if self.s3:
                self.s3.put_object(Bucket=self.bucket, Key=f"{self.prefix}/{path}", Body=content)
            elif path.endswith("/"):
                (self.root / path).mkdir(parents=True, exist_ok=True)
            else:
                (self.root / path).parent.mkdir(parents=True, exist_ok=True)
                (self.root / path).write_bytes(content)

        in_parallel(put_one, paths)

    def backdate(self, path: str) -> None:
        os.utime(self.root / path, (time.time() - DAY,) * 2)

    def task(self, **config: Json) -> str:
        return save_probe(self.api, fileResourceId=self.name, eventCode=self.code, **config)

    def run(self, task: str, **request: Json) -> Json:
        return run_task(self.api, task, **request)

    def probe(self, task: str, **request: Json) -> Json:
        run = self.run(task, **request)
        assert run["status"] == "SUCCEEDED", run
        return run["output"]

    def events(self) -> list[Json]:
        events = self.api.items("/v1/events", eventCode=self.code, limit=200)
        return sorted(events, key=lambda event: event["payload"]["path"])

    def paths(self) -> list[str]:
        return [event["payload"]["path"] for event in self.events()]
