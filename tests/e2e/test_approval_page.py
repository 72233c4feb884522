"""The approval page, in headless Chromium with a phone's screen."""

import re

import pytest
from playwright.sync_api import expect

from support.browser import PHONE, assert_fits
from support.common import has

pytestmark = pytest.mark.hosts("local", "stack")


@pytest.fixture
def page(browser):
    with browser.new_context(viewport=PHONE, is_mobile=True) as context:
        yield context.new_page()


def test_a_person_reads_comments_and_decides(api, linked, receiver, page):
    summary = "Deploy <b>1.2</b> & restart"
    payload = {"note": "</pre><img src=x>", "digest": "f" * 200}
    comment = "<i>Checked</i> twice"
    for count, (button, status) in enumerate([("approve", "APPROVED"), ("reject", "REJECTED")], 1):
        approval = api.ask(linked, summary=summary, payload=payload, timeoutSeconds=3000)
        link = receiver.received(count)[-1].json["data"]["link"]
        page.goto(link)
        body = page.locator("body")
        expect(body).to_contain_text(summary)
        expect(body).to_contain_text(payload["note"])
        assert page.locator("img").count() == 0
        assert_fits(page)

        page.get_by_label("comment").fill(comment)
        page.get_by_role("button", name=button).click()
        expect(body).to_contain_text(re.compile(status, re.IGNORECASE))
        closed = api.closed(approval)
        has(closed, status=status)
        has(closed["decisions"][0], comment=comment)

        page.goto(link)
        expect(body).to_contain_text(comment)
        assert page.get_by_role("button").count() == 0
        assert_fits(page)
