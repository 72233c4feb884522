"""What the work costs in DynamoDB, stream and indexes included."""

import json
import re

import pytest

from support.aws import client
from support.common import has, unique

pytestmark = pytest.mark.hosts("stack", "stream")

PAYLOAD = {"text": "x" * 189}
WRITE_UNITS_MAX = 13
READ_UNITS_MAX = 14


@pytest.fixture
def host(launch):
    """A stack of its own, with no sweep to add to the count."""
    host = launch()
    host.control("schedules", {"paused": True})
    return host


def cycle(host, code):
    """The stream runs only between the steps, so that the count does not depend on who is faster."""

    def step(request):
        host.control("stream", {"mode": "pause"})
        answer = request()
        host.control("stream", {"mode": "run"})
        host.control("drain")
        return answer

    key = unique("order")
    host.reset_usage()
    wait = step(lambda: host.api.wait(code, businessKey=key, timeoutSeconds=3600))
    event = step(lambda: host.api.publish(code, businessKey=key, payload=PAYLOAD))
    has(host.api.read(wait), status="RESUMED", event=event)
    usage = host.usage()
    return {name: usage[name] for name in ("writeUnits", "readUnits", "requests")}


def test_the_units_of_one_cycle(host, kind, code, capsys):
    cost = cycle(host, code)
    with capsys.disabled():
        print(f"\none cycle on {kind}: {cost}")
    assert 0 < cost["writeUnits"] <= WRITE_UNITS_MAX
    assert 0 < cost["readUnits"] <= READ_UNITS_MAX


def copy_wait(host, wait, count):
    """Writes copies of a real wait's items, each with its own id and key, far faster than the API could."""
    info = host.info()
    dynamodb, table = client("dynamodb", info["awsEndpoint"]), info["table"]
    items = [item for item in dynamodb.scan(TableName=table)["Items"] if wait["id"] in json.dumps(item)]
    assert len(items) >= 2, "a wait and its subscription"
    # Without `w` a copy does not wake the engine, which has already seen the original.
    original = json.dumps([{name: value for name, value in item.items() if name != "w"} for item in items])
    key_hash = re.search(r"key#([0-9a-f]{32})", original)[1]

    def copy(number):
        text = original.replace(wait["id"], f"wait_{number:030x}").replace(key_hash, f"{number:032x}")
        return json.loads(text.replace(wait["businessKey"], f"other-{number}"))

    puts = [{"PutRequest": {"Item": item}} for number in range(count) for item in copy(number)]
    for at in range(0, len(puts), 25):
        assert not dynamodb.batch_write_item(RequestItems={table: puts[at : at + 25]})["UnprocessedItems"]
    has(host.api.get(f"/v1/waits/wait_{count - 1:030x}").expect(200), status="WAITING", eventCode=wait["eventCode"])


@pytest.mark.hosts("stream")
def test_10000_other_waits_on_the_code_cost_nothing(host, code):
    """With publish's own settling on, the count varies by one read: two stream records race."""
    alone = cycle(host, code)
    copy_wait(host, host.api.wait(code, businessKey=unique("other"), timeoutSeconds=3600), 10_000)
    assert cycle(host, code) == alone
