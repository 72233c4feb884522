"""The signed link that an approver is sent."""

from urllib.parse import urlencode

import pytest

from support.client import Http, path_of
from support.common import has, unique
from support.hosts import Settings
from support.profiles import loopback_allowed
from support.session import Session

pytestmark = pytest.mark.hosts("local", "stack")


def link_from(receiver):
    return Http(receiver.received()[0].json["data"]["link"])


def submit(link, decision, comment=""):
    form = urlencode({"decision": decision, "comment": comment}).encode()
    return link.post("", form, {"content-type": "application/x-www-form-urlencoded"})


def test_an_approver_is_sent_a_link_whose_form_decides(host, api, linked, receiver):
    approval = api.ask(linked, summary="Deploy 1.2")
    message = receiver.received()[0].json
    has(message, type="approval.requested")
    has(message["data"], id=approval["id"], summary="Deploy 1.2")
    link = link_from(receiver)
    assert link.url.startswith(f"{host.url}/decide/")

    assert submit(link, "APPROVE", "Fine & dandy + é").status in (200, 303)
    closed = api.read(approval)
    has(closed, status="APPROVED")
    has(closed["decisions"][0], operatorId=linked.name, comment="Fine & dandy + é")
    assert "link" in closed["decisions"][0]["via"]

    token = link.url.rsplit("/", 1)[1]
    answers = [api.get(path_of(approval)), linked.get(path_of(approval)), api.get("/v1/deliveries")]
    assert not any(token in text for text in [host.log.read_text(), *(a.text for a in answers)])


def test_a_mail_scanner_decides_nothing(api, linked, receiver):
    approval = api.ask(linked)
    link = link_from(receiver)
    for _ in range(5):
        assert link.send("HEAD", "").status == link.get("").status == 200
    link.get("", decision="APPROVE")
    assert link.post("", b"").status == 400
    has(api.read(approval), status="WAITING", decisions=[])


def test_the_page_is_not_cached_framed_or_passed_on(api, linked, receiver):
    api.ask(linked)
    headers = link_from(receiver).get("").headers
    assert "no-store" in headers["cache-control"]
    assert "frame-ancestors 'none'" in headers["content-security-policy"]
    assert headers["referrer-policy"] in ("no-referrer", "same-origin")


def test_a_link_is_for_one_approver_and_one_approval(api, linked, receiver):
    colleague = api.account("APPROVER", notify=[receiver.action()])
    approvals = [api.ask(linked, colleague, requiredApprovals=2) for _ in range(2)]
    links = {sent.json["data"]["link"]: sent.json["data"]["id"] for sent in receiver.received(4)}
    assert len(links) == 4
    link = next(Http(url) for url, approval_id in links.items() if approval_id == approvals[0]["id"])
    for _ in range(2):
        submit(link, "APPROVE")
    assert [len(api.read(approval)["decisions"]) for approval in approvals] == [1, 0]
    Http(api.url, link.url.rsplit("/", 1)[1]).get(path_of(approvals[0])).expect(401)


def test_an_altered_link_shows_and_decides_nothing(api, linked, receiver):
    summary = unique("summary")
    approval = api.ask(linked, summary=summary)
    base, token = link_from(receiver).url.rsplit("/", 1)
    for at in (0, len(token) // 3, len(token) // 2, len(token) - 3):
        altered = Http(f"{base}/{token[:at]}{'B' if token[at] == 'A' else 'A'}{token[at + 1 :]}")
        for reply in (altered.get(""), submit(altered, "APPROVE")):
            assert reply.status in (401, 403, 404) and summary not in reply.text
    has(api.read(approval), decisions=[])


def test_a_closed_approvals_link_only_shows_how_it_ended(api, linked, approver, receiver):
    approval = api.ask(linked, approver)
    link = link_from(receiver)
    approver.decide(approval, "REJECT").expect(200)
    for page in (link.get(""), submit(link, "APPROVE")):
        assert "rejected" in page.text.lower() and "<form" not in page.text
    assert len(api.read(approval)["decisions"]) == 1


@pytest.mark.parametrize("fate", ["disabled", "deleted", "deleted and made again"])
def test_a_link_dies_with_its_account(api, linked, receiver, fate):
    summary = unique("summary")
    approval = api.ask(linked, summary=summary)
    link = link_from(receiver)
    account = f"/v1/accounts/{linked.name}"
    if fate != "disabled":
        api.delete(account).expect(200, 204)
    if fate != "deleted":
        api.put(account, {"role": "APPROVER", "enabled": fate != "disabled"}).expect(200, 201)
    for reply in (link.get(""), submit(link, "APPROVE")):
        assert reply.status in (401, 403, 404, 410) and summary not in reply.text
    has(api.read(approval), decisions=[])


def test_an_excluded_requester_cannot_decide_by_link(api, linked, receiver):
    requester = api.account("OPERATOR", canApprove=True, notify=[own := receiver.action()])
    approval = requester.ask(requester, linked, excludeRequester=True)
    # A later approval's request shows that nothing is still on its way to the requester.
    witness = api.ask(requester)
    about = [(sent.path, sent.json["data"]["id"]) for sent in receiver.received(2)]
    assert [approval_id for path, approval_id in about if own["url"].endswith(path)] == [witness["id"]]
    has(api.read(approval), status="WAITING")


@pytest.mark.hosts("local")
def test_links_use_the_public_url_and_outlive_a_restart(launch, receiver):
    public = "https://approvals.example.com"
    host = launch(Settings(flags=[*loopback_allowed().flags, "--public-url", public]))
    approval = host.api.ask(host.api.account("APPROVER", notify=[receiver.action()]))
    link = link_from(receiver).url
    assert link.startswith(f"{public}/decide/")
    host.stop()
    host.start()
    submit(Http(host.url + link.removeprefix(public)), "REJECT")
    has(host.api.read(approval), status="REJECTED")


def test_what_is_to_be_approved_is_shown_in_the_order_in_which_it_is_stored(api, linked, receiver):
    approval = api.ask(linked, summary="Pay \u202e001", payload={"account": "\u202e4321"})
    session = Session.of(linked)
    pages = [session.send("GET", f"/console/{page}") for page in ("inbox", f"approvals/{approval['id']}")]
    for page in [link_from(receiver).get(""), *pages]:
        assert r"Pay \u202e001" in page.text and r"\u202e4321" in page.text and "\u202e" not in page.text
