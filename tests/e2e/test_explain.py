"""Why a wait is stuck."""

import pytest

from support.client import path_of
from support.common import HOUR, unique
from support.flows import Flow, child, matches
from support.sources import Source

pytestmark = pytest.mark.hosts("local", "stack")


def misses(api, wait):
    return api.get(f"{path_of(wait)}/explain").expect(200)["nearMisses"]


def assert_one_miss(api, wait, event, reason, *words):
    [miss] = misses(api, wait)
    assert (miss["eventId"], miss["reason"]) == (event["id"], reason)
    assert [word for word in words if word not in miss["detail"]] == [], miss["detail"]


@pytest.mark.parametrize(
    ("field", "reason"),
    [
        ("eventCode", "EVENT_CODE"),
        ("businessKey", "BUSINESS_KEY"),
        ("correlationKey", "CORRELATION_KEY"),
        ("sourceType", "SOURCE"),
        ("sourceName", "SOURCE"),
    ],
)
def test_one_differing_field_is_named_with_both_values(api, code, field, reason):
    match = {name: unique(name) for name in ("businessKey", "correlationKey", "sourceType", "sourceName")}
    match["eventCode"] = code
    wait = api.post("/v1/waits", match).expect(201)
    assert misses(api, wait) == []
    event = api.post("/v1/events", match | {field: match[field].upper()}).expect(201)
    api.post("/v1/events", match | {"businessKey": "two", "correlationKey": "differ"}).expect(201)
    assert_one_miss(api, wait, event, reason, field, match[field], match[field].upper(), "letter case")


def test_a_misspelt_code_is_found_without_a_key(api):
    code = unique("misspelt") + unique("code")
    wait = api.wait(f"{code}.ready")
    event = api.publish(f"{code}.raedy")
    api.publish("something.else")
    assert_one_miss(api, wait, event, "EVENT_CODE")


def test_a_filter_that_wants_text_names_the_path_both_values_and_both_types(api, code):
    wait = api.wait(code, businessKey=code, filter={"parameter": "$.order.id", "value": "42"})
    event = api.publish(code, businessKey=code, payload={"order": {"id": 42}})
    assert_one_miss(api, wait, event, "FILTER", "$.order.id", '"42" (string)', "42 (number)")
    assert api.read(wait)["status"] == "WAITING"


@pytest.mark.profile("clock")
def test_an_early_event_gives_the_lookback_that_would_take_it(host, api, code):
    event = api.publish(code, businessKey=code)
    host.clock.advance(HOUR)
    wait = api.wait(code, businessKey=code)
    assert_one_miss(api, wait, event, "BEFORE_WINDOW", event["receivedAt"], wait["createdAt"], "lookbackSeconds to 36")


@pytest.mark.profile("clock")
def test_a_late_event_gives_both_times(host, api, code):
    wait = api.wait(code, businessKey=code, timeoutSeconds=HOUR)
    host.clock.advance(2 * HOUR)
    event = api.publish(code, businessKey=code)
    assert_one_miss(api, wait, event, "AFTER_DEADLINE", event["receivedAt"], wait["deadline"])


def test_a_claimed_event_names_the_wait_that_has_it(api, code):
    source = Source(api)
    event, winner = source.send(businessKey=code), source.claim(businessKey=code)
    assert_one_miss(api, source.claim(businessKey=code), event, "CLAIMED", winner["id"])
    assert misses(api, winner) == []


def test_an_event_that_a_source_let_go_or_never_held(api, code):
    brief = Source(api, eventTimeoutSeconds=0)
    event = brief.send(businessKey=code)
    brief.holds("DISCARDED", 1)
    assert_one_miss(api, brief.claim(businessKey=code), event, "BEFORE_WINDOW", "eventTimeoutSeconds")
    picky, key = Source(api, filter={"parameter": "$.paid", "operator": "exists"}), unique("key")
    event = picky.send(businessKey=key)
    assert_one_miss(api, picky.claim(businessKey=key), event, "FILTER", "$.paid")


def test_only_the_sources_that_are_missing_are_explained(api, code):
    sources = [match | {"businessKey": unique("key")} for match in matches(code, "a b")]
    api.post("/v1/events", sources[0]).expect(201)
    wait = api.post("/v1/waits", {"sources": sources, "combine": "ALL", "lookbackSeconds": 3000}).expect(201)
    _, event = (api.publish(source["eventCode"], businessKey="other") for source in sources)
    assert_one_miss(api, wait, event, "BUSINESS_KEY")


def test_a_workflows_step_is_explained_by_the_runs_key(api, code):
    flow = Flow(api)
    flow.save(flow.step("a"), flow.step("b"))
    flow.send("a", code)
    event = flow.send("b", f"{code} ")
    assert_one_miss(api, child(api, flow.only_run(), 1), event, "CORRELATION_KEY", "white space")


def test_an_operator_is_told_nothing_of_codes_that_it_may_not_read(api, code):
    operator = api.account("OPERATOR", allow={"eventCodes": [code]})
    wait = operator.wait(code, businessKey=code)
    assert_one_miss(api, wait, api.publish(f"{code}.private", businessKey=code), "EVENT_CODE")
    assert misses(operator, wait) == []
    operator.get(f"{path_of(api.wait(f'{code}.private'))}/explain").expect(403)
