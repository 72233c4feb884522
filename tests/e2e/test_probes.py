"""File probes, on a local folder, moto and MinIO."""

import json
import os
import signal
from datetime import datetime

import pytest

from support.clock import stamp
from support.common import DAY, HOUR, ROOT, at_once, eventually, has, in_parallel, unique
from support.files import NOTIFYING_BUCKET, Inbox, Site, everywhere, on, on_s3
from support.flows import ended


@pytest.fixture(scope="module")
def sites(tmp_path_factory):
    """Each is started at its first need, and kept for the module."""
    started = {}

    def site_of(kind):
        if kind not in started:
            started[kind] = Site(kind, tmp_path_factory.mktemp(kind))
        return started[kind]

    yield site_of
    in_parallel(Site.close, started.values())


@pytest.fixture
def site(request, sites):
    return sites(request.param)


@pytest.fixture
def inbox(site):
    return Inbox(site)


def an_hour_of(inbox):
    """An age that a new file lacks, however far earlier tests have moved the clock."""
    return inbox.host.clock.offset + HOUR


@everywhere
def test_a_file_that_matches_gives_an_event_and_resumes_a_wait(inbox):
    task = inbox.task(filePattern="*.zip", businessKey="${file.stem}", summary="${file.name} is in")
    wait = inbox.api.wait(inbox.code, businessKey="a")
    inbox.put("a.txt", "a.zip.tmp", "B.ZIP")
    assert inbox.probe(task) == {"scannedEntries": 3, "createdEvents": 0, "stoppedBy": None}
    inbox.put("a.zip", content=b"four")
    assert inbox.probe(task) == {"scannedEntries": 4, "createdEvents": 1, "stoppedBy": None}
    event = inbox.api.closed(wait)["event"]
    payload = event["payload"]
    has(event, summary="a.zip is in")
    has(payload, fileResourceId=inbox.name, path="/a.zip", name="a.zip", size=4)
    assert payload.get("etag") == ("8cbad96aced40b3838dd9f07f6ef5772" if inbox.s3 else None)
    assert stamp(payload["modifiedAt"]) == datetime.fromisoformat(event["occurredAt"] + "Z")
    inbox.probe(inbox.task(filePattern="*.zip", businessKey="${file.stem}", fileCaseSensitive=False))
    assert inbox.paths() == ["/B.ZIP", "/a.zip"]


@everywhere
def test_a_probe_keeps_to_its_folder_and_depth(inbox):
    inbox.put("in/a.csv", "in/archive/b.csv", "in/archive/old/d.csv", "in2/c.csv", "in.csv")
    inbox.probe(inbox.task(filePath="in"))
    assert inbox.paths() == ["/in/a.csv"]
    inbox.probe(inbox.task(filePath="/in/", recursive=True, maxDepth=1))
    assert inbox.paths() == ["/in/a.csv", "/in/archive/b.csv"]
    inbox.probe(inbox.task(filePath="/in", recursive=True, filePattern="archive/*/*.csv"))
    assert inbox.paths() == ["/in/a.csv", "/in/archive/b.csv", "/in/archive/old/d.csv"]


@everywhere
def test_each_version_gives_one_event_however_it_is_probed(inbox):
    task, twin = inbox.task(), inbox.task(summary="the same code and keys")
    inbox.put("a.csv")
    outputs = at_once(lambda: inbox.probe(task), lambda: inbox.probe(task), lambda: inbox.probe(twin))
    assert sum(output["createdEvents"] for output in [*outputs, inbox.probe(task)]) == 1
    inbox.put("a.csv", content=b"more")
    assert [inbox.probe(it)["createdEvents"] for it in (task, twin)] == [1, 0]
    assert inbox.probe(inbox.task(businessKey="another"))["createdEvents"] == 1
    inbox.host.clock.advance(31 * DAY)
    assert [inbox.probe(it)["createdEvents"] for it in (task, inbox.task())] == [0, 0]
    assert inbox.events() == []


@everywhere
def test_a_late_file_with_an_old_time_gets_its_event(inbox):
    task = inbox.task()
    if inbox.s3:
        place = {"Bucket": inbox.bucket, "Key": f"{inbox.prefix}/a.csv"}
        place["UploadId"] = inbox.s3.create_multipart_upload(**place)["UploadId"]
        part = {"PartNumber": 1, "ETag": inbox.s3.upload_part(**place, PartNumber=1, Body=b"late")["ETag"]}
    inbox.put("b.csv")
    assert inbox.probe(task)["createdEvents"] == 1
    if inbox.s3:
        inbox.s3.complete_multipart_upload(**place, MultipartUpload={"Parts": [part]})
    else:
        inbox.put("a.csv")
        inbox.backdate("a.csv")
    assert inbox.probe(task)["createdEvents"] == 1


@everywhere
def test_the_third_probe_of_1000_entries_finds_the_last_of_2500(inbox):
    inbox.put(*(f"{number:04}.tmp" for number in range(2499)), "last.csv")
    task = inbox.task(filePattern="*.csv", maxScannedEntries=1000)
    for created in (0, 0, 1):
        has(inbox.probe(task), scannedEntries=1000, createdEvents=created, stoppedBy="maxScannedEntries")
    has(inbox.probe(inbox.task(filePattern="*.csv")), scannedEntries=2500, createdEvents=0, stoppedBy=None)


@everywhere
@pytest.mark.parametrize("recursive", [False, True])
def test_a_probe_resumes_among_folders(inbox, recursive):
    inbox.put("a-b", "a/1", "a/2", "a0", "c d+/1", "e")
    task = inbox.task(recursive=recursive, maxScannedEntries=2)
    for _ in range(4):
        has(inbox.probe(task), stoppedBy="maxScannedEntries")
    assert inbox.paths() == (["/a-b", "/a/1", "/a/2", "/a0", "/c d+/1", "/e"] if recursive else ["/a-b", "/a0", "/e"])


@everywhere
def test_max_matches_counts_new_events_only(inbox):
    inbox.put("b", "c", "d")
    task = inbox.task(maxMatches=2)
    has(inbox.probe(task), createdEvents=2, stoppedBy="maxMatches")
    inbox.put("a")
    has(inbox.probe(task), scannedEntries=4, createdEvents=2, stoppedBy=None)


@everywhere
def test_folder_markers_are_not_files(inbox):
    inbox.put("in/", "in/sub/", "in/_SUCCESS", *(["in/sub_$folder$"] if inbox.s3 else []))
    inbox.probe(inbox.task(recursive=True))
    inbox.probe(inbox.task(filePath="in"))
    assert inbox.paths() == ["/in/_SUCCESS"]


@everywhere
def test_names_arrive_exactly(inbox):
    names = sorted(["a b.csv", "a+b.csv", "a%20b.csv", "résumé.csv", "${input.x}&<\x01>.csv"])
    inbox.put(*(f"x +%/{name}" for name in names))
    inbox.probe(inbox.task(filePath="x +%", businessKey="${file.name}"))
    assert [(event["payload"]["name"], event["businessKey"]) for event in inbox.events()] == [(it, it) for it in names]


@everywhere
def test_a_file_waits_until_it_is_stable(inbox):
    task = inbox.task(minStableAgeSeconds=an_hour_of(inbox))
    inbox.put("a.csv")
    if not inbox.s3:
        inbox.backdate("a.csv")
    has(inbox.probe(task), scannedEntries=1, createdEvents=0)
    inbox.host.clock.advance(HOUR + 1)
    has(inbox.probe(task), createdEvents=1)


@on("folder", "deployed")
def test_keys_come_from_the_path_and_the_input(inbox):
    inbox.put("in/sales_20270102.csv", "in/sales.csv", f"in/{'x' * 240}_20270103.csv")
    keys = {"businessKey": "${file.match.day}", "correlationKey": "${input.shop}${file.path}"}
    task = inbox.task(filePath="${input.folder}", pathRegex=r"_(?<day>\d{8})", **keys)
    run = inbox.run(task, input={"folder": "in", "shop": "${file.name}"})
    [event] = inbox.events()
    has(event, businessKey="20270102", correlationKey="${file.name}/in/sales_20270102.csv")
    assert "the limit is 256" in json.dumps(run["log"])
    for given, complaint in [({"folder": "in"}, "input.shop"), ({"folder": "in/../..", "shop": "a"}, "`..`")]:
        run = inbox.run(task, input=given)
        assert run["status"] == "FAILED" and complaint in str(run["error"]), run


@everywhere
def test_a_resource_that_cannot_be_used_fails_the_run_and_says_why(inbox):
    task, path = inbox.task(), f"/v1/file-resources/{inbox.name}"
    absent = {"bucket": unique("probed")} if inbox.s3 else {"root": f"{inbox.root}/absent"}
    changes = [({"enabled": False}, "is disabled"), (absent, "NoSuchBucket" if inbox.s3 else "No such file")]
    for change, complaint in [*changes, (None, "there is no file resource")]:
        (inbox.api.put(path, inbox.resource | change) if change else inbox.api.delete(path)).expect(200, 204)
        run = inbox.run(task)
        assert run["status"] == "FAILED" and complaint in str(run["error"]), run


@on("folder", "deployed")
def test_a_dry_run_explains_each_file_and_changes_nothing(inbox, terminal):
    inbox.put("old.csv")
    task = inbox.task(filePattern="*.csv", maxMatches=1, businessKey="${file.stem}")
    inbox.probe(task)
    inbox.put("a.csv", "b.csv", "c.txt", "sub/d.csv")
    items = [json.loads(line) for line in terminal.run(inbox.api, "probe", task, "--dry-run").splitlines()]
    assert [(item["path"], item["outcome"]) for item in items] == [
        ("/a.csv", "EVENT"),
        ("/b.csv", "LATER"),
        ("/c.txt", "NOT_MATCHED"),
        ("/old.csv", "SEEN"),
        ("/sub/", "TOO_DEEP"),
    ]
    assert all(item["reason"] for item in items[1:])
    has(inbox.probe(task), createdEvents=1, stoppedBy="maxMatches")
    has(inbox.events()[0], **items[0]["event"])
    young = inbox.task(businessKey="young", minStableAgeSeconds=an_hour_of(inbox))
    has(inbox.api.post(f"/v1/tasks/{young}/dry-run").expect(200)["items"][0], outcome="UNSTABLE")
    inbox.api.account("OPERATOR").post(f"/v1/tasks/{task}/dry-run").expect(403)
    inbox.api.post(f"/v1/tasks/{task}/dry-run", {"cursor": "nonsense"}).refuses("cursor")


@on("folder")
def test_a_long_dry_run_comes_in_pages(inbox, terminal):
    paths = [f"{number:04}{'x' * 200}" for number in range(3500)]
    inbox.put(*paths)
    task = inbox.task(maxMatches=3400)
    assert inbox.api.post(f"/v1/tasks/{task}/dry-run").expect(200)["nextCursor"]
    items = [json.loads(line) for line in terminal.run(inbox.api, "probe", task, "--dry-run").splitlines()]
    assert [item["path"][1:] for item in items] == paths
    assert [item["outcome"] for item in items] == ["EVENT"] * 3400 + ["LATER"] * 100


@everywhere
def test_an_admin_can_browse_the_folders(inbox):
    inbox.put("a/1", "a/b/1", "c d/1", "e/1", "file")
    path = f"/v1/file-resources/{inbox.name}/folders"
    assert inbox.api.items(path, limit=2) == ["/a/", "/c d/", "/e/"]
    assert inbox.api.get(f"{path}?path=/a").expect(200)["items"] == ["/a/b/"]
    inbox.api.get(f"{path}?path=/a/../..").refuses("path")
    inbox.api.account("OPERATOR").get(path).expect(403)


@on("folder")
def test_odd_entries_are_logged_and_hide_nothing(inbox):
    inbox.put("a", "locked/b", "sub/c", "z")
    (inbox.root / os.fsdecode(b"bad\xff")).touch()
    (inbox.root / "sub/cycle").symlink_to("..")
    (inbox.root / "outside").symlink_to(inbox.host.log)
    os.mkfifo(inbox.root / "pipe")
    (inbox.root / "locked").chmod(0)
    task = inbox.task(recursive=True)
    log = json.dumps(inbox.run(task)["log"])
    (inbox.root / "locked").chmod(0o700)
    assert inbox.paths() == ["/a", "/sub/c", "/z"]
    for reason in ("not valid UTF-8", "Permission denied", "link cycle", "leads out", "not a regular file"):
        assert reason in log
    has(inbox.probe(task), createdEvents=1)


@on("folder")
def test_nothing_leads_out_of_a_file_root(inbox):
    (inbox.root / "out").symlink_to(inbox.host.directory)
    for root in (inbox.host.directory, inbox.root / "out", f"{inbox.root}/../..", f"{inbox.site.file_root}2"):
        inbox.api.put("/v1/file-resources/refused", {"kind": "LOCAL", "root": str(root)}).refuses("root")
    assert "leads out" in str(inbox.run(inbox.task(filePath="out"))["error"])
    (inbox.root / "out").unlink()
    inbox.root.rmdir()
    inbox.root.symlink_to(inbox.host.directory)
    assert "--file-root" in str(inbox.run(inbox.task())["error"])


@on("folder")
def test_a_probe_survives_a_crash(inbox):
    inbox.put(*map(str, range(1500)))
    run = inbox.api.post(f"/v1/tasks/{inbox.task(maxMatches=5000)}/runs").expect(201)
    eventually(lambda: inbox.api.get("/v1/events", eventCode=inbox.code, limit=1).json["items"], "a first event")
    inbox.host.stop(signal.SIGKILL)
    inbox.host.start()
    has(ended(inbox.api, run), status="SUCCEEDED")
    assert inbox.paths() == sorted(f"/{number}" for number in range(1500))


@on_s3
def test_a_prefix_is_a_folder(inbox):
    inbox.s3.put_object(Bucket=inbox.bucket, Key=f"{inbox.prefix}2/other.csv", Body=b"")
    inbox.put("a.csv")
    inbox.probe(inbox.task(recursive=True))
    assert inbox.paths() == ["/a.csv"]


@on("folder", "deployed")
def test_a_schedule_probes(inbox):
    inbox.put("a.csv")
    task = inbox.task(schedule={"expression": "rate(1 hour)"}, businessKey="${schedule.date}")
    inbox.host.clock.advance(HOUR + 1)
    [event] = eventually(inbox.events, "the scheduled probe's event")
    inbox.api.delete(f"/v1/tasks/{task}").expect(200, 204)
    assert len(event["businessKey"]) == len("2027-01-02")


@on("deployed")
def test_aws_has_no_local_folders(inbox):
    inbox.api.put("/v1/file-resources/local", {"kind": "LOCAL", "root": str(inbox.root)}).refuses("root")


@on("deployed")
def test_a_users_own_schedule_may_fire_twice(inbox):
    inbox.put("a.csv")
    task = inbox.task()
    runs = at_once(*[lambda: inbox.host.invoke("file-probe", {"task": task}).expect(200)] * 2)
    assert [ended(inbox.api, run)["status"] for run in runs] == ["SUCCEEDED"] * 2
    assert inbox.paths() == ["/a.csv"]
    assert inbox.host.invoke("file-probe", {"task": "absent"}).json["errorType"] == "Waitpoint.NotFound"


@on("deployed")
def test_a_notification_and_a_scan_give_one_event(site):
    inbox = Inbox(site, NOTIFYING_BUCKET)
    configuration = {"EventBridgeConfiguration": {}}
    inbox.s3.put_bucket_notification_configuration(Bucket=inbox.bucket, NotificationConfiguration=configuration)
    task = inbox.task(filePattern="*.csv")
    inbox.put("a.txt", "sub/a.csv", "a +b.csv")
    eventually(inbox.events, "the notification's event")
    inbox.put("b.csv")
    inbox.probe(task)
    assert inbox.paths() == ["/a +b.csv", "/b.csv"]
    inbox.host.clock.advance(31 * DAY)
    has(inbox.probe(task), createdEvents=0)


@on("deployed")
def test_a_notified_file_is_taken_once_it_is_stable(inbox):
    inbox.task(minStableAgeSeconds=an_hour_of(inbox))
    inbox.put("a b.csv")
    notice = json.loads((ROOT / "events/file-probe/object-created.json").read_text())
    notice["detail"]["bucket"]["name"], notice["detail"]["object"]["key"] = inbox.bucket, f"{inbox.prefix}/a+b.csv"
    assert inbox.host.invoke("file-probe", notice).expect(200)["probes"]
    inbox.host.control("drain")
    assert inbox.events() == []
    inbox.host.clock.advance(an_hour_of(inbox) + 1)
    assert eventually(inbox.paths, "the notification's event") == ["/a b.csv"]
