"""Paging and filtering of events and waits."""

import pytest

from support.common import eventually, ids, unique

pytestmark = pytest.mark.hosts("local", "stack")


@pytest.fixture(params=["/v1/events", "/v1/waits"])
def path(request):
    return request.param


def create(api, path, code, **fields):
    return api.post(path, {"eventCode": code, **fields}).expect(201)


def test_a_list_is_paged_newest_first(api, code, path):
    newest_first = [create(api, path, code) for _ in range(53)][::-1]
    assert api.listed(path, 53, eventCode=code, limit=200) == newest_first
    assert api.items(path, eventCode=code, limit=7) == newest_first
    page = api.get(path, eventCode=code).expect(200)
    assert page["items"] == newest_first[:50]

    create(api, path, code)
    api.listed(path, 54, eventCode=code, limit=200)
    rest = api.get(path, eventCode=code, cursor=page["nextCursor"]).expect(200)
    assert rest["items"] == newest_first[50:]


def test_an_unfiltered_list_starts_with_the_newest(api, path):
    newest_first = [create(api, path, unique("any")) for _ in range(5)][::-1]
    eventually(lambda: api.get(path, limit=5).json["items"] == newest_first, "the five newest")


def test_filters_combine(api, code, path):
    key, other_code = unique("key é&=+/#"), unique("other")
    both = create(api, path, code, businessKey=key)
    same_code = create(api, path, code, businessKey=key + "x")
    same_key = create(api, path, other_code, businessKey=key)
    create(api, path, other_code, correlationKey=key)
    assert api.listed(path, 2, eventCode=code) == [same_code, both]
    assert api.listed(path, 2, businessKey=key) == [same_key, both]
    assert api.listed(path, 1, eventCode=code, businessKey=key) == [both]


def test_events_are_filtered_by_correlation_key(api, code):
    key = unique("key")
    first, second = [api.publish(code, correlationKey=key, businessKey=name) for name in "ab"]
    api.publish(code, businessKey=key)
    assert api.listed("/v1/events", 2, correlationKey=key) == [second, first]
    assert api.listed("/v1/events", 1, correlationKey=key, businessKey="a") == [first]


def test_waits_are_filtered_by_status(api, code):
    statuses = ["WAITING", "RESUMED", "CANCELLED"]
    waits = {status: api.wait(code, businessKey=status) for status in statuses}
    api.publish(code, businessKey="RESUMED")
    api.cancel(waits["CANCELLED"]).expect(200)
    for status, wait in waits.items():
        assert ids(api.listed("/v1/waits", 1, eventCode=code, status=status)) == [wait["id"]]
        assert wait["id"] in ids(api.items("/v1/waits", status=status, limit=200))


def test_publishing_creates_no_wait(api, code):
    api.publish(code, businessKey=code)
    api.listed("/v1/events", 1, businessKey=code)
    assert api.items("/v1/waits", businessKey=code) == []


@pytest.mark.parametrize(("name", "value"), [("limit", 0), ("limit", 201), ("limit", "all"), ("cursor", "made-up")])
def test_a_bad_page_is_refused(api, path, name, value):
    api.get(path, **{name: value}).refuses(name)


def test_an_unknown_status_is_refused(api):
    api.get("/v1/waits", status="DONE").refuses("status")
