"""What travels on an exception channel: a record that was turned away, and why."""

from __future__ import annotations

import base64
import json
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, get_args

from pipeproof.errors import PipeproofError, refuse_newer
from pipeproof.streams.libraries.codec import RecordError, Violation

FORMAT = 1
Side = Literal["provider", "consumer"]
# The reasons that are no rule of a contract.
DECODING, SIZE = "decoding", "size"


@dataclass(frozen=True)
class Rejection:
    id: str
    """Of the record: the same for each consumer that rejects it, and each time."""
    side: Side
    application: str
    version: int
    violations: Sequence[Violation]
    payload: bytes
    is_cut: bool = False

    def to_bytes(self, limit: int) -> bytes:
        """Cut down, if need be, to what the broker takes."""
        fitted = self
        while len(data := json.dumps(fitted._to_json(), separators=(",", ":")).encode()) > limit:
            one_per_rule = list({each.rule: each for each in reversed(fitted.violations)}.values())
            if len(one_per_rule) < len(fitted.violations):
                fitted = replace(fitted, violations=one_per_rule)
            elif any(len(each.path) + len(each.message) > 400 for each in fitted.violations):
                short = [Violation(rule, path[:200], text[:200]) for rule, path, text in fitted.violations]
                fitted = replace(fitted, violations=short)
            elif fitted.payload:
                fitted = replace(fitted, payload=fitted.payload[: len(fitted.payload) // 2], is_cut=True)
            else:
                raise PipeproofError(f"the broker takes {limit} bytes a message, too few for an exception")
        return data

    def _to_json(self) -> dict[str, Any]:
        try:
            payload = {"text": self.payload.decode()}
        except UnicodeDecodeError:
            payload = {"base64": base64.b64encode(self.payload).decode()}
        return {
            "format": FORMAT,
            "id": self.id,
            "side": self.side,
            "application": self.application,
            "version": self.version,
            "violations": [violation._asdict() for violation in self.violations],
            "payload": payload | {"cut": self.is_cut},
        }


def undecodable(error: RecordError) -> list[Violation]:
    return [Violation(DECODING, error.path, error.reason)]


def describe(violation: Violation) -> str:
    return f"{violation.path}: {violation.message}" if violation.path else violation.message


def parse_rejection(data: bytes) -> Rejection | None:
    """None for a message that is no exception at all."""
    try:
        content = json.loads(data)
        refuse_newer("an exception", content["format"], FORMAT)
        payload = content["payload"]
        rejection = Rejection(
            content["id"],
            content["side"],
            content["application"],
            content["version"],
            [Violation(each["rule"], each["path"], each["message"]) for each in content["violations"]],
            payload["text"].encode() if "text" in payload else base64.b64decode(payload["base64"]),
            bool(payload.get("cut")),
        )
    except (ValueError, TypeError, KeyError, AttributeError, RecursionError):
        return None
    texts = [rejection.id, rejection.application, *(text for each in rejection.violations for text in each)]
    is_typed = all(isinstance(text, str) for text in texts) and isinstance(rejection.version, int)
    return rejection if is_typed and rejection.violations and rejection.side in get_args(Side) else None
