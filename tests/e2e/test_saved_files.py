"""Files as editors and shells save them, in `apply`, in `--payload @FILE` and as a request's body."""

import json

import pytest

from support.common import has

pytestmark = pytest.mark.hosts("local")

NAME = "Zoë 😀"
YAML = f"kind: Account\nname: NAME\nrole: approver\ncanApprove: FALSE\ndisplayName: {NAME}\n"
EVENT = json.dumps({"eventCode": "saved", "summary": NAME}, ensure_ascii=False, indent="\t")

FORMS = {
    "a byte-order mark": lambda text: "\ufeff" + text,
    "CRLF": lambda text: text.replace("\n", "\r\n"),
    "CR": lambda text: text.replace("\n", "\r"),
    "blank lines": lambda text: f"\n \n{text}\n\n \r\n",
    "no last line break": str.rstrip,
}
UTF_16 = ["utf-16-le", "utf-16-be"]
SAVED = [(form, "utf-8") for form in FORMS] + [("a byte-order mark", encoding) for encoding in UTF_16]

SLIPS = [
    ('{"summary": "Zoë"}'.encode("cp1252"), "save it as UTF-8"),
    ('{"a": 1}'.encode("utf-16-le"), "UTF-16"),
    (b"// An event\n{}", "no comments"),
    (b"```json\n{}\n```", "``` lines"),
    (b'{"a": 1,\n}', "remove the comma"),
    (b'{"a": NaN}', "no NaN"),
    ("{“a”: 1}".encode(), "straight double quotes"),
]


@pytest.mark.parametrize(("form", "encoding"), SAVED)
def test_the_command_line_reads_them(files, form, encoding):
    files.write("account.yaml", FORMS[form](YAML), encoding)
    files.write("empty.json", FORMS[form](""), encoding)
    assert files.effects() == ["CREATED"]
    has(files.stored("accounts"), displayName=NAME, canApprove=False)
    files.write("payload.txt", FORMS[form](EVENT), encoding)
    published = json.loads(files.run("publish", "saved", "--payload", f"@{files.folder}/payload.txt")[0])
    assert published["payload"] == json.loads(EVENT)
    assert "is empty" in files.run("publish", "saved", "--payload", f"@{files.folder}/empty.json", code=1)[1]


@pytest.mark.hosts("local", "stack")
def test_a_body_may_be_any_of_them_but_utf_16(api):
    for saved in FORMS.values():
        has(api.post("/v1/events", saved(EVENT).encode()).expect(201), summary=NAME)
        api.post("/v1/events", saved("").encode()).refuses("eventCode")
    for encoding in UTF_16:
        assert "UTF-16" in api.post("/v1/events", f"\ufeff{EVENT}".encode(encoding)).expect(400)["detail"]


@pytest.mark.parametrize(("content", "cause"), SLIPS, ids=[cause for _, cause in SLIPS])
def test_a_slip_is_named_wherever_it_is_read(files, api, content, cause):
    (files.folder / "slip.json").write_bytes(content)
    assert cause in files.complaints()[0]
    assert cause in files.run("publish", "saved", "--payload", f"@{files.folder}/slip.json", code=1)[1]
    assert cause in api.post("/v1/events", content).expect(400)["detail"]


def test_a_fields_name_in_another_case_is_never_dropped(files, api):
    for field in ("Kind", "Name", "Role"):
        complaints = files.complaints(stdin=YAML.replace(field.lower(), field))
        assert any(field in line and line.endswith(f" {field.lower()}") for line in complaints), complaints
    assert "nearest is eventCode" in api.post("/v1/events", {"EventCode": "a"}).expect(400)["detail"]
    cloud_event = {"specversion": "1.0", "source": "/a", "id": "1", "type": "a", "Subject": "order-1"}
    assert "must be written subject" in api.post("/v1/events", cloud_event).expect(400)["detail"]


def test_a_file_is_read_only_up_to_its_limit(files):
    largest = YAML.encode().ljust(16 << 20)
    (files.folder / "large.yaml").write_bytes(largest)
    assert files.effects("--dry-run") == ["CREATED"]
    (files.folder / "large.yaml").write_bytes(largest + b" ")
    assert "is over 16777216 bytes" in files.complaints()[0]
    assert "is over 2097152 bytes" in files.run("publish", "a", "--payload", "@/dev/zero", code=1)[1]
