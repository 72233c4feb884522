"""The filter patterns of Lambda's event source mappings."""

import json
from collections.abc import Mapping
from typing import Any

from . import StackError

_ABSENT = object()


def _rule_holds(rule: Any, value: Any) -> bool:
    match rule:
        case {"exists": bool(wanted)}:
            # Only a leaf counts as existing.
            return (value is not _ABSENT and not isinstance(value, dict)) == wanted
        case {"prefix": str(prefix)}:
            return isinstance(value, str) and value.startswith(prefix)
        case {"suffix": str(suffix)}:
            return isinstance(value, str) and value.endswith(suffix)
        case {"anything-but": list(others)}:
            return value is not _ABSENT and value not in others
        case dict():
            raise StackError(f"the stack cannot evaluate the filter rule {json.dumps(rule)}")
    return isinstance(rule, bool) == isinstance(value, bool) and bool(rule == value)


def matches(pattern: Any, value: Any) -> bool:
    if isinstance(pattern, dict):
        fields = value if isinstance(value, dict) else {}
        return all(matches(inner, fields.get(name, _ABSENT)) for name, inner in pattern.items())
    candidates = value if isinstance(value, list) else [value]
    return any(_rule_holds(rule, candidate) for rule in pattern for candidate in candidates)


class Filters:
    def __init__(self, mapping: Mapping[str, Any]) -> None:
        self._patterns = [json.loads(it["Pattern"]) for it in mapping.get("FilterCriteria", {}).get("Filters", [])]

    def accept(self, record: Mapping[str, Any]) -> bool:
        return not self._patterns or any(matches(pattern, record) for pattern in self._patterns)
