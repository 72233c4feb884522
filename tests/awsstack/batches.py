"""Reads the reply to a batch of stream records or queue messages, as an event source mapping does."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from .sandbox import Outcome


def failed_ids(mapping: Mapping[str, Any], outcome: Outcome, ids: Sequence[str]) -> set[str]:
    """An error, or a reply that names anything but records of the batch, fails the whole batch."""
    if outcome.failed:
        return set(ids)
    if "ReportBatchItemFailures" not in mapping.get("FunctionResponseTypes", []):
        return set()
    try:
        failures = (json.loads(outcome.payload or b"null") or {}).get("batchItemFailures") or []
        named = {failure["itemIdentifier"] for failure in failures}
    except (ValueError, AttributeError, KeyError, TypeError):
        return set(ids)
    return named if named <= set(ids) else set(ids)
