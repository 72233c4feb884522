"""Who gets into the console, for how long, and what each role can do there."""

import base64
import re
import signal

import pytest

from support import flows
from support.common import HOUR, ROOT, has, unique
from support.hosts import ADMIN_KEY
from support.session import Session

pytestmark = pytest.mark.hosts("local")

RANKS = ["anybody", "APPROVER", "OPERATOR", "ADMIN"]
# A test in the console's crate holds this table equal to the routes that are mounted.
ROUTES = [line.split() for line in (ROOT / "shared/console/src/routes.txt").read_text().splitlines()]


def filled(path):
    return re.sub(r"\{.*?\}", "none", path)


def test_each_route_admits_exactly_its_roles(launch):
    host = launch()
    wrong = []
    for rank, role in enumerate(RANKS):
        session = Session.of(host.api.account(role)) if rank else Session(host.url)
        proof = session.proof("/console/inbox" if rank else "/console/sign-in")
        for least, method, path in ROUTES:
            if least == "anybody":
                continue
            reply = session.send(method, filled(path), {"csrf": proof} if method == "POST" else None)
            to_sign_in = reply.headers.get("location", "").startswith("/console/sign-in")
            if not rank:
                right = to_sign_in
            elif rank < RANKS.index(least):
                right = reply.status == 403
            else:
                right = reply.status in (200, 303, 400, 404) and to_sign_in == path.endswith("sign-out")
            if not right:
                wrong.append(f"{role}: {method} {path} answered {reply.status}")
    assert wrong == []


def test_every_post_needs_its_own_sessions_proof(api):
    session, other = Session.of(api), Session.of(api)
    own = {"/console/sign-in": session.proof("/console/sign-in")}
    for path in [filled(path) for _, method, path in ROUTES if method == "POST"]:
        form = {"key": api.key, "csrf": own.get(path) or session.proof()}
        tries = [(form | {"csrf": ""}, {}), (form | {"csrf": other.proof()}, {})]
        tries += [(form, {"sec-fetch-site": site}) for site in ("cross-site", "same-site")]
        for sent, headers in tries:
            assert session.send("POST", path, sent, headers).status == 403, path
    assert session.is_signed_in()


@pytest.mark.hosts("local", "stack")
def test_a_session_is_no_key_and_ends_with_sign_out(api):
    session = Session.of(api)
    token = next(value for name, value in session.cookies.items() if "session" in name)
    assert api.key not in token and token not in session.get("/console").text
    for headers in (session.cookie_header, {"authorization": f"Bearer {token}"}):
        session.http.send("GET", "/v1/events", headers=headers).expect(401)
    assert api.get("/console/inbox").status == 303

    copy = Session(api.url)
    copy.cookies = dict(session.cookies)
    assert copy.is_signed_in()
    assert session.post("/console/sign-out").status == 303
    assert not copy.is_signed_in()


@pytest.mark.parametrize(
    ("headers", "secure"),
    [({}, False), ({"x-forwarded-proto": "https"}, True), ({"host": "waitpoint.example"}, True)],
)
def test_the_cookie_is_secure_except_on_plain_loopback(api, headers, secure):
    cookie = Session(api.url).sign_in(api.key, headers=headers).headers["set-cookie"]
    attributes = set(cookie.split("; ")[1:])
    assert {"HttpOnly", "SameSite=Lax", "Max-Age=43200"} <= attributes
    assert ("Secure" in attributes) == cookie.startswith("__Host-") == secure


@pytest.mark.parametrize("change", ["revoke", "disable", "delete", "make again"])
def test_a_session_dies_with_its_key_or_account(api, change):
    operator = api.account("OPERATOR")
    session, path = Session.of(operator), f"/v1/accounts/{operator.name}"
    assert session.is_signed_in()
    if change == "revoke":
        api.post(f"{path}/keys").expect(201)
        api.delete(f"{path}/keys/{operator.key_id}").expect(204)
    elif change == "disable":
        api.put(path, {"role": "OPERATOR", "enabled": False}).expect(200)
    else:
        api.delete(path).expect(204)
    if change == "make again":
        api.put(path, {"role": "ADMIN"}).expect(201)
    assert not session.is_signed_in()


def test_a_session_survives_a_restart_but_not_a_new_admin_key_or_twelve_hours(launch):
    host = launch()
    admin, operator = Session.of(host.api), Session.of(host.api.account("OPERATOR"))
    host.stop(signal.SIGTERM)
    host.env["WAITPOINT_ADMIN_KEY"] = f"another-{ADMIN_KEY}"
    host.start()
    assert not admin.is_signed_in()
    host.clock.advance(11 * HOUR)
    assert operator.is_signed_in()
    host.clock.advance(HOUR + 1)
    assert not operator.is_signed_in()


def test_signing_in_leads_only_into_the_console(api):
    def landing(address):
        return Session(api.url).sign_in(api.key, f"?next={address}").headers["location"]

    assert landing("/console/waits%3Fstatus=WAITING") == "/console/waits?status=WAITING"
    for address in ("//a.example", "https://a.example/console/", "/console/%5Ca", "/console/..//a", "/console/%0Aa"):
        assert landing(address) == "/console"


def test_pages_forbid_inline_and_foreign_content(api):
    for reply in (Session(api.url).get("/console/sign-in"), Session.of(api).get("/console")):
        policy = reply.headers["content-security-policy"]
        assert "default-src 'none'" in policy and "frame-ancestors 'none'" in policy
        assert set(re.findall(r" ([^ ;]+)", policy.replace("; ", ";"))) == {"'none'", "'self'"}
        assert reply.headers["cache-control"] == "no-store"


def test_an_operator_sees_only_what_the_api_would_show_it(api, code):
    key, secret = unique("key"), unique("inside")
    api.publish(f"{code}.mine", businessKey=key)
    hidden = api.publish(f"{code}.theirs", businessKey=key)
    task = flows.task(api, "PUBLISH", {"eventCode": f"{code}.mine"})
    run = flows.ended(api, flows.start(api, task, input={"note": secret}))
    operator = Session.of(api.account("OPERATOR", allow={"eventCodes": [f"{code}.mine"]}))

    for path in (f"/console/timeline?key={key}", f"/console/events?businessKey={key}"):
        page = operator.get(path).text
        assert f"{code}.mine" in page and f"{code}.theirs" not in page
    for path in (f"/console/events/{hidden['id']}", f"/console/new/events?like={hidden['id']}"):
        assert operator.get(path).status == 403
    assert secret in Session.of(api).get(f"/console/runs/{run['id']}").text
    page = operator.get(f"/console/runs/{run['id']}").text
    assert task in page and secret not in page and "Log" not in page


def test_the_requester_cannot_decide_here_either(api, approver):
    requester = api.account("OPERATOR", canApprove=True)
    approval = requester.ask(requester, approver, excludeRequester=True)
    session, path = Session.of(requester), f"/console/approvals/{approval['id']}"
    page = session.get(path).text
    assert "excludes its requester" in page and 'value="APPROVE"' not in page
    for barred in (session, Session.of(api)):
        assert barred.post(f"{path}/decide", decision="APPROVE").status == 403
    has(api.read(approval), status="WAITING", decisions=[])
    assert Session.of(api.account("APPROVER")).get(path).status == 403


def test_a_cookie_names_no_record_but_a_session(launch):
    """A workflow's marks are named by the workflow and an event's position, which a cursor gives away."""
    host = launch()
    flow = flows.Flow(host.api)
    flow.path = "/v1/workflows/session"
    flow.save(flow.step("a b"))
    sent = [flow.send("a", key) for key in "xy"]
    flows.runs(host.api, "session", 2)
    cursor = host.api.get("/v1/events", eventCode=sent[0]["eventCode"], limit=1).json["nextCursor"]
    position = base64.urlsafe_b64decode(cursor + "==").decode()
    cookie = f"waitpoint-session-{host.url.rsplit(':', 1)[1]}={position}"
    assert host.anonymous.send("GET", "/console", headers={"cookie": cookie}).status == 303
