"""The AWS deployment when DynamoDB's answers are lost or refused."""

import pytest

from support.aws import error, is_call
from support.common import has

pytestmark = [pytest.mark.hosts("stack"), pytest.mark.profile("targets")]


@pytest.mark.parametrize("path", ["/v1/events", "/v1/waits"])
def test_a_write_whose_answer_is_lost_is_not_taken_for_a_duplicate(api, tap, code, path):
    lost = []

    def lose_one_answer(request):
        if lost or not (is_call(request, "PutItem") and code.encode() in request.body):
            return None
        lost.append(request)
        return error("InternalServerError", 500)

    tap.replace = lose_one_answer
    record = api.post(path, {"eventCode": code, "idempotencyKey": code}).expect(201)
    assert lost and "duplicate" not in record
    assert api.listed(path, 1, eventCode=code) == [record]


def test_an_outage_is_an_error_that_asks_for_a_retry(host, api, tap, code):
    request = {"eventCode": code, "idempotencyKey": code}
    tap.replace = lambda call: error("InternalServerError", 500) if code.encode() in call.body else None
    reply = api.post("/v1/events", request)
    reply.expect(503)
    assert int(reply.headers["retry-after"]) >= 1
    failure = host.invoke("api", request | {"taskToken": "t"})
    has(failure.json, errorType="Waitpoint.Unavailable")

    tap.replace = lambda _: None
    api.post("/v1/events", request).expect(200, 201)
    api.listed("/v1/events", 1, eventCode=code)
