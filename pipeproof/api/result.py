"""The outcome of a verification, as users hold it."""

from __future__ import annotations

import html
from collections.abc import Hashable, Mapping, Sequence
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any, Literal, get_args

from pipeproof.api.formats import format_for
from pipeproof.api.model import StrPath
from pipeproof.files import write_text
from pipeproof.verification import text_report
from pipeproof.verification.html.distributions import Panel
from pipeproof.verification.report import Report

Format = Literal["text", "json", "html", "junit"]


@dataclass(frozen=True, kw_only=True)
class Condition:
    """How one condition fared. The attributes mean what the keys of the JSON report do."""

    step: str
    position: int | None = field(repr=False)
    transformation: str = field(repr=False)
    examples: Sequence[Mapping[str, Any]] = field(repr=False, hash=False)
    message: str | None = field(repr=False)
    cause: str | None = field(repr=False)
    ocl: str | None = field(repr=False)
    kind: str = field(repr=False)
    field: str | None
    name: str
    status: Literal["passed", "failed", "warning", "skipped"]
    violations: int


class Result:
    """True if it passed. `print` shows the report, and so does a notebook."""

    def __init__(self, report: Report, panels: Mapping[Hashable, Sequence[Panel]]) -> None:
        self._report, self._panels = report, panels

    @property
    def passed(self) -> bool:
        """Something was checked, and nothing failed."""
        return self._report.passed

    @property
    def complete(self) -> bool:
        """Nothing was skipped."""
        return self._report.complete

    @property
    def conditions(self) -> list[Condition]:
        names = [each.name for each in fields(Condition)]
        return [
            Condition(**{name: getattr(each, name) for name in names}) for each in self._report.conditions
        ]

    @property
    def failures(self) -> list[Condition]:
        return [each for each in self.conditions if each.status == "failed"]

    def assert_passed(self, *, strict: bool = False) -> None:
        """Raises `VerificationError` unless it passed. `strict` also refuses warnings and skips."""
        __tracebackhide__ = True  # pytest then points at the caller
        if self._report.exit_code(strict):
            refusal = "With strict=True, warnings and skipped conditions fail.\n" * self.passed
            raise VerificationError(f"{refusal or text_report.summary(self._report)}\n\n{self}", self)

    def render(self, format: Format = "text", *, strict: bool = False) -> str:
        """The report, as `verify --format` writes it. `strict` matters to `junit` alone."""
        match format:
            case "text":
                return text_report.render_text(self._report)
            case "json":
                return self._report.to_json()
            case "html":
                from pipeproof.verification.html.page import render_html

                return render_html(self._report, self._panels)
            case "junit":
                from pipeproof.verification.junit import render_junit

                return render_junit(self._report, strict)
        raise ValueError(f"the format must be 'text', 'json', 'html' or 'junit', not {format!r}")

    def save(self, path: StrPath, format: Format | None = None, *, strict: bool = False) -> None:
        """Writes the report. By default the name says the format: `.html`, `.json`, `.xml` or else text."""
        target = Path(path).expanduser()
        text = self.render(format or format_for(target, get_args(Format)), strict=strict)
        write_text(target, text.encode(errors="backslashreplace").decode())

    def __bool__(self) -> bool:
        return self.passed

    def __str__(self) -> str:
        return self.render().removesuffix("\n")

    def __repr__(self) -> str:
        return f"<pipeproof.Result {text_report.summary(self._report)}>"

    def _repr_html_(self) -> str:
        """In a frame, so that the page's style and the notebook's leave each other alone."""
        from pipeproof.verification.html.page import render_html

        page = html.escape(render_html(self._report, self._panels, is_framed=True))
        height = 640 if self._report.failures else 400
        return (
            f"<p>{text_report.summary(self._report)}</p>"  # all that an untrusted notebook shows
            f'<iframe sandbox title="pipeproof report" srcdoc="{page}"'
            f' style="width: 100%; height: {height}px; border: 0; resize: vertical"></iframe>'
        )


class VerificationError(AssertionError):
    """A run does not meet its model. The message is the report."""

    def __init__(self, message: str, result: Result) -> None:
        super().__init__(message)
        self.result = result

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.result)
