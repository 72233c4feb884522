"""Asking for an approval, and how decisions close it."""

import pytest

from support.client import path_of
from support.clock import stamp
from support.common import at_once, has, ids, unique

pytestmark = pytest.mark.hosts("local", "stack")


def approvers(api, count):
    return [api.account("APPROVER") for _ in range(count)]


@pytest.mark.parametrize(("decision", "status"), [("APPROVE", "APPROVED"), ("REJECT", "REJECTED")])
def test_a_decision_closes_the_approval(api, approver, decision, status):
    operator = api.account("OPERATOR")
    fields = {"summary": "Deploy", "payload": {"v": 2}, "businessKey": "b", "correlationKey": "c"}
    approval = operator.ask(approver, **fields)
    has(approval, status="WAITING", requestedBy=operator.name, decisions=[], **fields)
    has(approval, requiredApprovals=1, requiredRejections=1, excludeRequester=False)

    polled, decided = at_once(
        lambda: operator.closed(approval),
        lambda: approver.decide(approval, decision.lower(), comment="Checked").expect(200),
    )
    assert polled == decided
    has(decided, status=status)
    [vote] = decided["decisions"]
    has(vote, operatorId=approver.name, decision=decision, comment="Checked")
    assert approver.key_id in vote["via"] and approver.key not in vote["via"]
    assert stamp(vote["decidedAt"]) >= stamp(approval["createdAt"])


@pytest.mark.parametrize(
    ("approvals", "rejections", "votes", "status"),
    [
        (2, 1, ["APPROVE", "APPROVE"], "APPROVED"),
        (2, 1, ["APPROVE", "REJECT"], "REJECTED"),
        (1, 2, ["REJECT", "APPROVE"], "APPROVED"),
        (1, 2, ["REJECT", "REJECT"], "REJECTED"),
        (2, 3, ["REJECT", "APPROVE", "REJECT"], "REJECTED"),
        (3, 3, ["REJECT"], "REJECTED"),
    ],
)
def test_a_quorum_of_three(api, approvals, rejections, votes, status):
    three = approvers(api, 3)
    approval = api.ask(*three, requiredApprovals=approvals, requiredRejections=rejections)
    seen = [who.decide(approval, vote).expect(200)["status"] for who, vote in zip(three, votes, strict=False)]
    assert seen == ["WAITING"] * (len(votes) - 1) + [status]


def test_a_vote_counts_once_and_cannot_change(api):
    first, second, late = approvers(api, 3)
    approval = api.ask(first, second, late, requiredApprovals=2)
    voted = first.decide(approval, "APPROVE").expect(200)
    assert first.decide(approval, "APPROVE").expect(200) == voted
    first.decide(approval, "REJECT").expect(409)
    closed = second.decide(approval, "APPROVE").expect(200)
    assert first.decide(approval, "APPROVE").expect(200) == closed
    assert "APPROVED" in late.decide(approval, "APPROVE").expect(409)["detail"].upper()
    assert api.read(approval) == closed


def test_of_opposite_decisions_one_wins_and_the_loser_is_told(api):
    yes, no = approvers(api, 2)

    def race(approval):
        return at_once(lambda: yes.decide(approval, "APPROVE"), lambda: no.decide(approval, "REJECT"))

    for _ in range(10):
        approval = api.ask(yes, no)
        winner, loser = sorted(race(approval), key=lambda reply: reply.status)
        closed = winner.expect(200)
        assert closed["status"] in loser.expect(409)["detail"].upper()
        assert api.read(approval) == closed and len(closed["decisions"]) == 1


def test_simultaneous_approvals_all_count(api):
    five = approvers(api, 5)
    approval = api.ask(*five, requiredApprovals=5)
    at_once(*[lambda who=who: who.decide(approval, "APPROVE").expect(200) for who in five])
    has(api.read(approval), status="APPROVED")


@pytest.mark.parametrize("change", [{"canApprove": False}, {"enabled": False}])
def test_permission_is_checked_at_the_moment_of_deciding(api, approver, change):
    approval = api.ask(approver)
    approver.read(approval)
    api.put(f"/v1/accounts/{approver.name}", {"role": "APPROVER"} | change).expect(200)
    approver.decide(approval, "APPROVE").expect(401, 403)
    has(api.read(approval), status="WAITING", decisions=[])


def test_the_requester_and_the_person_behind_it_can_be_excluded(api):
    requester = api.account("OPERATOR", canApprove=True)
    author, colleague = approvers(api, 2)
    has(requester.decide(requester.ask(requester), "APPROVE").expect(200), status="APPROVED")

    fields = {"excludeRequester": True, "onBehalfOf": [author.name]}
    approval = requester.ask(requester, author, colleague, **fields)
    for barred in (requester, author):
        barred.decide(approval, "APPROVE").expect(403)
        barred.decide(approval, "REJECT").expect(403)
    has(colleague.decide(approval, "APPROVE").expect(200), status="APPROVED")

    hopeless = {"allowedOperatorIds": [requester.name, author.name], **fields}
    requester.post("/v1/approvals", hopeless).refuses()


@pytest.mark.profile("clock")
@pytest.mark.hosts("local", "stack", "stream")
def test_silence_is_a_timeout_and_a_late_approval_is_refused(host, api, approver):
    unanswered, late = [api.ask(approver, timeoutSeconds=2000) for _ in range(2)]
    host.clock.advance(2001)
    detail = approver.decide(late, "APPROVE").expect(409)["detail"]
    assert "TIMED OUT" in detail.upper().replace("_", " ")
    closed = api.listed("/v1/approvals", 2, status="TIMED_OUT", approver=approver.name)
    assert ids(closed) == ids([late, unanswered])
    assert [approval["decisions"] for approval in closed] == [[], []]


def test_cancelling(api, approver):
    approval, decided = api.ask(approver), api.ask(approver)
    cancelled = api.cancel(approval).expect(200)
    has(cancelled, status="CANCELLED")
    assert api.cancel(approval).expect(200) == cancelled
    assert "CANCELLED" in approver.decide(approval, "APPROVE").expect(409)["detail"].upper()
    approver.decide(decided, "APPROVE").expect(200)
    api.cancel(decided).expect(409)


def test_an_approver_sees_only_the_approvals_that_list_it(api):
    mine, other = approvers(api, 2)
    shared, hidden, decided = api.ask(other, mine), api.ask(other), api.ask(mine)
    mine.decide(decided, "REJECT").expect(200)
    assert ids(api.listed("/v1/approvals", 2, approver=other.name)) == ids([hidden, shared])
    assert ids(mine.listed("/v1/approvals", 2)) == ids([decided, shared])
    assert ids(mine.listed("/v1/approvals", 1, status="WAITING")) == ids([shared])
    assert hidden["id"] not in mine.get("/v1/approvals", approver=other.name).text
    mine.get(path_of(hidden)).expect(403, 404)
    mine.decide(hidden, "APPROVE").expect(403)


def test_asking_is_idempotent(api, approver):
    request = {"allowedOperatorIds": [approver.name], "idempotencyKey": unique("key")}
    first = api.post("/v1/approvals", request).expect(201)
    has(api.post("/v1/approvals", request).expect(200), id=first["id"], duplicate=True)
    conflict = api.post("/v1/approvals", request | {"summary": "other"})
    conflict.expect(409)
    assert "summary" in conflict.text


def test_an_account_that_cannot_decide_is_named(api, approver):
    unable = [api.account("OPERATOR").name, api.account("APPROVER", enabled=False).name, "nobody"]
    reply = api.post("/v1/approvals", {"allowedOperatorIds": [approver.name, *unable]})
    reply.refuses("allowedOperatorIds")
    assert all(name in reply.text for name in unable)


def test_an_approval_lists_up_to_50_accounts(api):
    names = [unique("many") for _ in range(51)]
    for name in names:
        api.put(f"/v1/accounts/{name}", {"role": "APPROVER"}).expect(201)
    api.post("/v1/approvals", {"allowedOperatorIds": names[:50]}).expect(201)
    api.post("/v1/approvals", {"allowedOperatorIds": names}).refuses("allowedOperatorIds")


def test_an_account_listed_twice_is_no_quorum(api, approver):
    request = {"allowedOperatorIds": [approver.name] * 2, "requiredApprovals": 2}
    api.post("/v1/approvals", request).refuses()


@pytest.mark.parametrize(
    ("field", "value"),
    [
        ("allowedOperatorIds", []),
        ("allowedOperatorIds", None),
        ("requiredApprovals", 0),
        ("requiredRejections", 0),
        ("timeoutSeconds", 0),
        ("summary", "s" * 1025),
        ("payload", "p" * 16384),
        ("excludeRequestor", True),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_request_is_refused(api, approver, field, value):
    api.post("/v1/approvals", {"allowedOperatorIds": [approver.name], field: value}).refuses(field)


def test_a_bad_decision_is_refused(api, approver):
    approval = api.ask(approver)
    for decision in (None, "MAYBE", True):
        approver.decide(approval, decision).refuses("decision")
    approver.decide(approval, "APPROVE", coment="Fine").refuses("coment")
    has(api.read(approval), decisions=[])
