"""CloudEvents 1.0 on POST /v1/events."""

import pytest

from support.common import has

pytestmark = pytest.mark.hosts("local", "stack")


def structured(api, attributes, data):
    headers = {"content-type": "application/cloudevents+json; charset=utf-8"}
    return api.post("/v1/events", attributes | {"data": data}, headers)


def binary(api, attributes, data):
    return api.post("/v1/events", data, {f"ce-{name}": text for name, text in attributes.items()})


@pytest.fixture
def attributes(code):
    return {"specversion": "1.0", "type": code, "source": "/shop", "id": "1", "subject": "order-001"}


@pytest.fixture(params=[structured, binary])
def send(request):
    return request.param


def test_attributes_become_the_events_fields(api, code, send, attributes):
    wait = api.wait(code, businessKey="order-001")
    extra = {"time": "2027-01-02T10:30:00+01:00", "someextension": "kept out"}
    event = send(api, attributes | extra, {"rows": 3}).expect(201)
    has(event, eventCode=code, businessKey="order-001", payload={"rows": 3})
    has(event, occurredAt="2027-01-02T09:30:00")
    assert api.closed(wait)["event"] == event


def test_source_and_id_together_are_the_idempotency_key(api, attributes):
    first = structured(api, attributes, {"rows": 3}).expect(201)
    has(binary(api, attributes, {"rows": 3}).expect(200), id=first["id"], duplicate=True)
    structured(api, attributes, {"rows": 4}).expect(409)
    for source, event_id in [("/shop", "2"), ("/till", "1"), ("/sho", "p1"), ("/" + "s" * 300, "1")]:
        structured(api, attributes | {"source": source, "id": event_id}, {"rows": 3}).expect(201)


@pytest.mark.parametrize("missing", ["type", "source", "id"])
def test_a_required_attribute_is_required(api, send, attributes, missing):
    del attributes[missing]
    send(api, attributes, {}).refuses(missing)


def test_another_version_is_refused(api, send, attributes):
    send(api, attributes | {"specversion": "0.3"}, {}).refuses("specversion")


def test_the_limits_of_an_event_apply(api, send, attributes):
    send(api, attributes | {"type": "conductor.message"}, {}).expect(400)
    send(api, attributes, ["a" * 16384]).expect(400)


def test_a_header_is_percent_decoded(api, attributes):
    event = binary(api, attributes | {"subject": "caf%C3%A9%20au%20lait"}, {}).expect(201)
    has(event, businessKey="café au lait")


def test_data_is_optional(api, attributes):
    has(binary(api, attributes, None).expect(201), payload=None)
