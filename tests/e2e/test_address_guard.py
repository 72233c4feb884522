"""With no allowed hosts, a webhook does not reach this machine, however that is spelt."""

import pytest

from support.common import unique

pytestmark = [pytest.mark.hosts("local", "stack"), pytest.mark.profile("defaults")]


@pytest.mark.parametrize(
    "origin",
    [
        "http://127.0.0.1",
        "https://127.0.0.1",
        "http://127.1",
        "http://2130706433",
        "http://0x7f000001",
        "http://0177.0.0.1",
        "http://127.0.0.1.",
        "http://%31%32%37.0.0.1",
        "http://user@127.0.0.1",
        "http://[::ffff:127.0.0.1]",
        "http://[::ffff:7f00:1]",
        "http://localhost",
        "ftp://127.0.0.1",
    ],
)
def test_a_literal_address_is_refused_at_once(api, receiver, code, origin):
    notify = [{"type": "webhook", "url": f"{origin}:{receiver.server_port}/hook"}]
    api.post("/v1/waits", {"eventCode": code, "notify": notify}).refuses("url")
    account = {"role": "APPROVER", "notify": notify}
    api.put(f"/v1/accounts/{unique('approver')}", account).refuses("url")
