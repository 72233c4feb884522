"""The console's pages, in headless Chromium."""

import re

import pytest
from playwright.sync_api import expect

from support import story
from support.browser import PHONE, assert_fits, press, sign_in
from support.common import has, unique
from support.profiles import loopback_allowed

pytestmark = pytest.mark.hosts("local")

MARKUP = "\"'></textarea></pre></title><img class=injected src=x onerror=alert(1)>&amp;"


@pytest.mark.hosts("local", "stack")
def test_signing_in_publishing_and_signing_out(console, api, code):
    page = console(api, "new/events")
    page.get_by_label("Event code").fill(code)
    page.get_by_label("Payload").fill(f'{{"total": {story.BIG}')
    press(page, "Publish")
    expect(page.get_by_label("Payload")).to_have_accessible_description(re.compile("Payload .* JSON"))
    page.get_by_label("Payload").fill(f'{{"total": {story.BIG}}}')
    page.get_by_label("Event code").press("Enter")
    expect(page.locator("pre")).to_contain_text(str(story.BIG))
    has(api.listed("/v1/events", 1, eventCode=code)[0], payload={"total": story.BIG}, publishedBy="admin")

    page.get_by_role("button", name="Sign out").click()
    expect(page.get_by_role("heading")).to_have_text("Sign in")
    page.goto("/")
    sign_in(page, "not-a-key")
    expect(page.get_by_role("alert")).to_contain_text("unknown or revoked")


def test_an_approver_decides_on_a_phone_and_sees_who_decided(console, api, approver):
    second = api.account("APPROVER")
    page = console(approver, viewport=PHONE, is_mobile=True)
    expect(page.get_by_role("main")).to_contain_text("Nothing is waiting")
    approval = api.ask(approver, second, summary="Refund", requiredApprovals=2)
    second.decide(approval, "APPROVE", comment="Fine by me").expect(200)

    expect(page.get_by_role("article")).to_contain_text(f"{second.name} approved")
    page.get_by_label("Comment").fill("Checked\ntwice")
    press(page, "Approve")
    expect(page.get_by_role("row", name="Refund")).to_contain_text(f"{approver.name} approved")
    has(api.read(approval)["decisions"][1], comment="Checked\ntwice", via=f"key:{approver.key_id}")


def test_navigation_offers_only_what_the_role_can_use(console, api, approver):
    operators = ["Overview", "Events", "Waits", "Approvals", "Runs", "Held events"]
    for account, labels in ((approver, ["Inbox", "Approvals"]), (api.account("OPERATOR"), operators)):
        expect(console(account).get_by_role("navigation", name="Main").get_by_role("link")).to_have_text(labels)


def test_finding_why_a_wait_is_stuck_by_keyboard(console, api, code):
    key = unique("order 812/ü&")
    wait = api.wait(code, businessKey=key, filter={"parameter": "$.rows", "value": 42})
    api.publish(code, businessKey=key, payload={"rows": "42"})
    page = console(api)
    page.keyboard.press("/")
    page.keyboard.type(key)
    page.keyboard.press("Enter")
    expect(page.locator(".standing")).to_contain_text(re.compile("Still waiting for .* 1 near miss"))
    expect(page.locator(".misses")).to_contain_text(re.compile("did not pass the filter.*types are not converted"))

    page.get_by_role("link", name="See the event").click()
    page.get_by_role("link", name="Publish one like it").click()
    page.get_by_label("Payload").fill('{"rows": 42}')
    press(page, "Publish")
    page.get_by_role("link", name=key).click()
    expect(page.locator(".timeline")).to_contain_text("Resumed")
    page.get_by_role("searchbox").fill(wait["id"])
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", level=1)).to_have_text(f"Wait for {code}")


def test_retrying_a_dead_delivery(console, api, receiver):
    receiver.answer_with(410)
    wait = api.trigger(receiver.action())
    dead = api.delivery(wait, "DEAD")
    page = console(api, "deliveries?status=DEAD")
    row = page.get_by_role("row").filter(has=page.locator(f'a[href$="{dead["id"]}"]'))
    expect(row).to_contain_text("410")
    assert receiver.root not in page.content()
    receiver.answer_with(200)
    row.get_by_role("button", name="Retry").click()
    expect(page.get_by_role("status")).to_contain_text("another try")
    has(api.delivery(wait, "DELIVERED"), attempts=2)


def test_a_list_pages_filters_and_cancels(console, api, code):
    waits = [api.wait(code, businessKey=f"key-{number}") for number in range(3)]
    page = console(api, f"waits?eventCode={code}&limit=2")
    expect(page.locator(".key")).to_have_text(["key-2", "key-1"])
    page.get_by_role("link", name="Older").click()
    expect(page.locator(".key")).to_have_text(["key-0"])
    press(page, "Cancel")
    has(api.read(waits[0]), status="WAITING")
    press(page, "Cancel the wait")
    page.get_by_role("link", name="Cancelled").click()
    expect(page).to_have_url(re.compile("status=CANCELLED"))
    expect(page.locator(".key")).to_have_text(["key-0"])

    page.get_by_label("Event code").fill("no spaces")
    press(page, "Filter")
    expect(page.get_by_role("alert")).to_contain_text("must be 1 to 128")


def test_a_page_updates_itself_except_while_typing_or_forgotten(console, api, approver):
    api.ask(approver, summary="First")
    page = console(approver)
    page.clock.install()
    page.reload()
    fetches = []
    page.on("request", lambda request: request.resource_type == "fetch" and fetches.append(request.url))
    pulse, comment = page.locator("#pulse"), page.get_by_label("Comment")
    comment.fill("Half a thought")
    comment.blur()
    api.ask(approver, summary="Second")
    page.clock.run_for(120_000)
    expect(pulse).to_have_text("Paused")
    assert fetches == []

    comment.fill("")
    comment.blur()
    expect(page.get_by_role("heading", level=3)).to_have_text(["First", "Second"])
    expect(pulse).to_have_text("Live")
    page.clock.fast_forward("16:00")
    expect(pulse).to_have_text("Paused")


def test_every_page_empty_and_full_fits_a_phone_and_shows_text_as_text(console, launch, receiver):
    host = launch(loopback_allowed())

    def tour(account, paths):
        page, texts = console(account, viewport=PHONE, is_mobile=True), {}
        for path in paths:
            assert page.goto(f"/console/{path}").status == 200, path
            assert page.locator(".injected").count() == 0, path
            assert_fits(page)
            texts[path] = page.get_by_role("main").evaluate(
                "main => [main.innerText, ...[...main.querySelectorAll('input:not([type=hidden]), textarea')]"
                ".map(input => input.value)].join()"
            )
        return texts

    tour(host.api, [*story.LISTS, *story.FORMS, "timeline?key=none"])
    told = story.tell(host, receiver, MARKUP)
    texts = tour(told.user, [*story.LISTS, *told.pages])

    def showing(text):
        return {re.split("[/?]", path)[0] for path, shown in texts.items() if text in shown}

    records = {"inbox", "events", "approvals", "runs", "tasks", "workflows", "hooks"}
    assert showing(MARKUP) >= records | {"", "timeline", "waits", "held", "accounts", "timeout-handlers"}
    assert showing(str(story.BIG)) >= records
    assert showing(str(story.BIG)[:15]) == showing(str(story.BIG))
    assert "Skipped" in texts[told.pages[0]]
