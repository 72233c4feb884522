"""The console without a browser."""

import re
from urllib.parse import urlencode

from support.client import Client, Http, Reply


class Session:
    """It keeps cookies, and follows no redirect."""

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
