"""API Gateway's HTTP API: routes a request, sends it to a function in payload format 2.0, and reads the reply."""

import asyncio
import base64
import json
import re
import secrets
import time
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import parse_qsl, unquote

from aiohttp import web

from . import ACCOUNT
from .deployment import Route
from .functions import Pool
from .sandbox import PAYLOAD_BYTES_MAX, trace_id
from .template import API_ID

_HEAD_BYTES_MAX = 10_240
_TEXT_TYPE = re.compile(r"text/|application/(json|javascript|xml)\b", re.IGNORECASE)
_HOP_HEADERS = {"connection", "expect", "keep-alive", "transfer-encoding"}


class _Matcher:
    """One route, with the token bucket that throttles it."""

    def __init__(self, route: Route) -> None:
        self.route = route
        self._method, path = ("ANY", "") if route.key == "$default" else route.key.split(" ", 1)
        greedy = re.sub(r"\\\{(\w+)\\\+\\\}", r"(?P<\1>.+)", re.escape(path))
        self._path = re.compile(re.sub(r"\\\{(\w+)\\\}", r"(?P<\1>[^/]+)", greedy) or ".*", re.DOTALL)
        # The most specific route wins, and $default comes last.
        self.rank = (not path, "+}" in path, ["{" in part for part in path.split("/")], self._method == "ANY")
        self._tokens = route.burst
        self._filled_at = time.monotonic()

    def match(self, method: str, path: str) -> re.Match[str] | None:
        return self._path.fullmatch(path) if self._method in (method, "ANY") else None

    def admit(self) -> bool:
        now = time.monotonic()
        self._tokens = min(self.route.burst, self._tokens + (now - self._filled_at) * self.route.rate)
        self._filled_at = now
        admitted = self._tokens >= 1
        self._tokens -= admitted
        return admitted


def _joined(pairs: Iterable[tuple[str, str]]) -> dict[str, str]:
    joined: dict[str, str] = {}
    for name, value in pairs:
        joined[name] = f"{joined[name]},{value}" if name in joined else value
    return joined


def _body_fields(body: bytes, content_type: str) -> dict[str, Any]:
    if not body:
        return {"isBase64Encoded": False}
    if _TEXT_TYPE.match(content_type):
        with suppress(UnicodeDecodeError):
            return {"body": body.decode(), "isBase64Encoded": False}
    return {"body": base64.b64encode(body).decode(), "isBase64Encoded": True}


def _event(request: web.BaseRequest, body: bytes, route: Route, path: re.Match[str], request_id: str) -> bytes:
    now, query = time.time(), request.raw_path.partition("?")[2]
    received = ((name.decode().lower(), value.decode(errors="replace")) for name, value in request.raw_headers)
    headers = _joined((name, value) for name, value in received if name not in _HOP_HEADERS | {"cookie"})
    headers |= {
        "content-length": str(len(body)),
        "x-amzn-trace-id": trace_id(),
        "x-forwarded-for": request.remote or "",
        "x-forwarded-port": request.host.rpartition(":")[2],
        "x-forwarded-proto": request.scheme,
    }
    optional = {
        "cookies": [it.strip() for header in request.headers.getall("Cookie", []) for it in header.split(";")],
        "queryStringParameters": _joined(parse_qsl(query, keep_blank_values=True)),
        "pathParameters": path.groupdict(),
    }
    event = {
        "version": "2.0",
        "routeKey": route.key,
        "rawPath": path.string,
        "rawQueryString": query,
        "headers": headers,
        "requestContext": {
            "accountId": ACCOUNT,
            "apiId": API_ID,
            "domainName": request.host,
            "domainPrefix": API_ID,
            "http": {
                "method": request.method,
                "path": path.string,
                "protocol": "HTTP/1.1",
                "sourceIp": request.remote,
                "userAgent": headers.get("user-agent", ""),
            },
            "requestId": request_id,
            "routeKey": route.key,
            "stage": "$default",
            "time": time.strftime("%d/%b/%Y:%H:%M:%S +0000", time.gmtime(now)),
            "timeEpoch": int(now * 1000),
        },
        **{name: value for name, value in optional.items() if value},
        **_body_fields(body, headers.get("content-type", "")),
    }
    return json.dumps(event, ensure_ascii=False, separators=(",", ":")).encode(errors="replace")


def _response(payload: bytes) -> web.Response:
    reply = json.loads(payload)
    if not isinstance(reply, dict) or "statusCode" not in reply:
        return web.Response(body=payload, content_type="application/json")
    text = reply.get("body") or ""
    headers = [
        (name, str(value))
        for name, value in (reply.get("headers") or {}).items()
        if name.lower() not in _HOP_HEADERS | {"content-length"}
    ]
    headers += [("Set-Cookie", cookie) for cookie in reply.get("cookies") or []]
    body = base64.b64decode(text, validate=True) if reply.get("isBase64Encoded") else text.encode()
    return web.Response(status=int(reply["statusCode"]), headers=headers, body=body)


def _refusal(status: int, message: str) -> web.Response:
    return web.json_response({"message": message}, status=status)


class Gateway:
    def __init__(self, routes: Iterable[Route], pools: Mapping[str, Pool]) -> None:
        self._matchers = sorted(map(_Matcher, routes), key=lambda matcher: matcher.rank)
        self._pools = pools

    async def handle(self, request: web.BaseRequest) -> web.Response:
        request_id = secrets.token_urlsafe(11) + "="
        response = await self._route(request, request_id)
        response.headers["Apigw-Requestid"] = request_id
        return response

    async def _route(self, request: web.BaseRequest, request_id: str) -> web.Response:
        body = await request.content.read()
        if len(request.raw_path) + sum(len(name) + len(value) for name, value in request.raw_headers) > _HEAD_BYTES_MAX:
            return _refusal(431, "Request Header Fields Too Large")
        # An HTTP API decodes the path, and then cuts it at a question mark that the decoding produced.
        path = unquote(request.raw_path.partition("?")[0]).partition("?")[0]
        for matcher in self._matchers:
            if found := matcher.match(request.method, path):
                if not matcher.admit():
                    return _refusal(429, "Too Many Requests")
                return await self._integrate(matcher.route, _event(request, body, matcher.route, found, request_id))
        return _refusal(404, "Not Found")

    async def _integrate(self, route: Route, event: bytes) -> web.Response:
        if len(event) > PAYLOAD_BYTES_MAX:
            return _refusal(413, "Request Entity Too Large")
        try:
            async with asyncio.timeout(route.timeout):
                outcome = await self._pools[route.binary].invoke(event)
        except TimeoutError:
            return _refusal(503, "Service Unavailable")
        if not outcome.failed:
            with suppress(ValueError, TypeError, AttributeError):
                return _response(outcome.payload)
        return _refusal(500, "Internal Server Error")
