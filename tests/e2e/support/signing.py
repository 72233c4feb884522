"""Webhooks as Stripe, GitHub and Standard Webhooks senders sign them."""

import base64
import hmac
import secrets
from datetime import datetime

from standardwebhooks import Webhook


def new_secret() -> str:
    return "whsec_" + base64.b64encode(secrets.token_bytes(24)).decode()


def hex_hmac(secret: str, message: bytes) -> str:
    return hmac.new(secret.encode(), message, "sha256").hexdigest()


def signed_headers(scheme: str, secret: str, body: bytes, at: datetime, id: str) -> dict[str, str]:
    """Stripe's delivery id is the body's `id`, so `id` is unused for it."""
    seconds = int(at.timestamp())
    if scheme == "stripe":
        signature = hex_hmac(secret, b"%d.%s" % (seconds, body))
        return {"stripe-signature": f"t={seconds},v1={signature}"}
    if scheme == "github":
        return {"x-hub-signature-256": f"sha256={hex_hmac(secret, body)}", "x-github-delivery": id}
    return {
        "webhook-id": id,
        "webhook-timestamp": str(seconds),
        "webhook-signature": Webhook(secret).sign(id, at, body.decode()),
    }
