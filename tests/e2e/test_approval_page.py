"""The approval page, in headless Chromium with a phone's screen."""

import os
import re
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from support.common import PATIENCE_SECONDS, has

pytestmark = pytest.mark.hosts("local", "stack")

PHONE = {"width": 360, "height": 740}
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
]


@pytest.fixture
def page():
    chromium = os.environ.get("WAITPOINT_CHROMIUM") or shutil.which("chromium")
    assert chromium, "install chromium, or name a browser in WAITPOINT_CHROMIUM"
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=LOOPBACK_ONLY)
        yield browser.new_page(viewport=PHONE, is_mobile=True)
        browser.close()


def assert_fits(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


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
