"""Headless Chromium that reaches only loopback, and the console as a browser or a plain client uses it."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

from playwright.sync_api import Browser, ConsoleMessage, Page, expect, sync_playwright

from support.client import Client, Http, Reply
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


class Session:
    """The console without a browser. It keeps cookies, and follows no redirect."""

    def __init__(self, url: str) -> None:
        self.http = Http(url)
        self.cookies: dict[str, str] = {}

    @classmethod
    def of(cls, account: Client) -> "Session":
        session = cls(account.url)
        assert session.sign_in(account.key).status == 303
        return session

    @property
    def cookie_header(self) -> dict[str, str]:
        return {"cookie": "; ".join(f"{name}={value}" for name, value in self.cookies.items())}

    def send(self, method: str, path: str, form: dict | None = None, headers: dict | None = None) -> Reply:
        body = None if form is None else urlencode(form).encode()
        usual = self.cookie_header | {"content-type": "application/x-www-form-urlencoded"}
        reply = self.http.send(method, path, body, usual | (headers or {}))
        self.cookies.update(cookie.split(";")[0].split("=") for cookie in reply.headers.getlist("set-cookie"))
        return reply

    def get(self, path: str) -> Reply:
        return self.send("GET", path)

    def proof(self, path: str = "/console/inbox", headers: dict | None = None) -> str:
        return re.search(r'name="csrf" value="(\w+)"', self.send("GET", path, headers=headers).text)[1]

    def post(self, path: str, **form: str) -> Reply:
        return self.send("POST", path, {"csrf": self.proof(), **form})

    def sign_in(self, key: str, query: str = "", headers: dict | None = None) -> Reply:
        form = {"csrf": self.proof("/console/sign-in", headers), "key": key}
        return self.send("POST", f"/console/sign-in{query}", form, headers)

    def is_signed_in(self) -> bool:
        return {200: True, 303: False}[self.get("/console/inbox").status]
