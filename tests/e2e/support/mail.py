"""A real SMTP server on loopback."""

from email import message_from_bytes, policy
from email.message import EmailMessage
from typing import Any

from aiosmtpd.controller import Controller

from support.common import PATIENCE_SECONDS, eventually, free_port

SENDER = "waitpoint@example.com"


class Mailbox:
    def __init__(self) -> None:
        self.envelopes: list[Any] = []
        port = free_port()
        self.url = f"smtp://127.0.0.1:{port}"
        self.server = Controller(self, "127.0.0.1", port, ready_timeout=PATIENCE_SECONDS, server_hostname="localhost")

    async def handle_DATA(self, server: Any, session: Any, envelope: Any) -> str:
        self.envelopes.append(envelope)
        return "250 OK"

    def mail_to(self, address: str) -> EmailMessage:
        envelope, *_ = eventually(
            lambda: [sent for sent in self.envelopes if address in sent.rcpt_tos],
            f"mail to {address}",
        )
        assert (envelope.mail_from, envelope.rcpt_tos) == (SENDER, [address])
        return message_from_bytes(envelope.content, policy=policy.default)
