"""Headless Chromium that reaches only loopback, and the console as a browser uses it."""

import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager

from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright

from support.common import PATIENCE_SECONDS

PHONE = {"width": 360, "height": 740}
LOOPBACK_ONLY = [
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-quic",
    "--disable-sync",
    "--no-proxy-server",
]


@contextmanager
def chromium() -> Iterator[Browser]:
    program = os.environ.get("WAITPOINT_CHROMIUM") or shutil.which("chromium")
    assert program, "install chromium, or name a browser in WAITPOINT_CHROMIUM"
    expect.set_options(timeout=PATIENCE_SECONDS * 1000)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program, args=LOOPBACK_ONLY)
        yield browser
        browser.close()


def assert_fits(page: Page) -> None:
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"], page.url


def watch(page: Page, faults: list[str]) -> None:
    """Notes script errors, policy violations, failed loads and dialogs."""

    def note(message: ConsoleMessage) -> None:
        # Chromium also logs the status of a page that is itself a refusal.
        refusal = "status of 4" in message.text and "/console/assets/" not in message.location["url"]
        if message.type in ("error", "warning") and not (refusal and "/console" in message.location["url"]):
            faults.append(f"{page.url}: {message.text}")

    page.on("console", note)
    page.on("pageerror", lambda error: faults.append(f"{page.url}: {error}"))
    page.on("dialog", lambda dialog: (faults.append(f"a dialog: {dialog.message}"), dialog.dismiss()))


def sign_in(page: Page, key: str) -> None:
    page.get_by_label("Key").fill(key)
    page.get_by_role("button", name="Sign in").click()


def press(page: Page, label: str) -> None:
    page.get_by_role("main").get_by_role("button", name=label, exact=True).click()
