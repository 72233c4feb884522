"""IAM's decision for one role: allowed if a statement allows it and none denies it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

from . import StackError


@dataclass(frozen=True)
class Access:
    action: str
    # None if the request hides its resource in an opaque token, so that only the action can be checked.
    resource: str | None


def _wildcards(patterns: str | list[str], flags: re.RegexFlag = re.NOFLAG) -> re.Pattern[str]:
    listed = [patterns] if isinstance(patterns, str) else patterns
    return re.compile("|".join(re.escape(it).replace(r"\*", ".*").replace(r"\?", ".") for it in listed), flags)


class _Statement:
    def __init__(self, source: Mapping[str, Any]) -> None:
        # Ignoring a Condition would allow more than AWS does.
        if unknown := sorted(source.keys() - {"Sid", "Effect", "Action", "Resource"}):
            raise StackError(f"the stack cannot evaluate a policy statement with {unknown[0]}")
        self.allows: bool = source["Effect"] == "Allow"
        self._actions = _wildcards(source["Action"], re.IGNORECASE)
        self._resources = _wildcards(source["Resource"])

    def covers(self, access: Access) -> bool:
        if not self._actions.fullmatch(access.action):
            return False
        return access.resource is None or bool(self._resources.fullmatch(access.resource))


class Policy:
    def __init__(self, statements: Iterable[Mapping[str, Any]]) -> None:
        self.statements = list(statements)
        self._compiled = [_Statement(statement) for statement in self.statements]

    def allows(self, access: Access) -> bool:
        return {statement.allows for statement in self._compiled if statement.covers(access)} == {True}
