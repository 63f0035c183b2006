"""A condition made ready to be asked: its object, its place in the report, and what its examples show."""

from __future__ import annotations

from dataclasses import dataclass

from pipeproof.execution.chain import Link
from pipeproof.execution.engines import Question
from pipeproof.execution.views import View
from pipeproof.ocl import tree
from pipeproof.ocl.instances import Instance
from pipeproof.transforms.definition import Write
from pipeproof.verification.report import Verdict


@dataclass(eq=False)
class Check:
    verdict: Verdict
    subject: Instance
    body: tree.Expression
    sentence: str
    only_warns: bool = False
    obstacle: str | None = None
    """Why it cannot be asked."""
    compares_cells: bool = False
    """Its examples show the written field before and after."""
    shown: tuple[str, ...] = ()
    """The fields that its examples show besides."""
    before: View | None = None
    """A table whose paired rows its examples show too."""
    link: Link | None = None
    write: Write | None = None

    def __post_init__(self) -> None:
        self.question = Question(self.body, {"self": self.subject}, may_sample=True)

    @property
    def depends_on_pairing(self) -> bool:
        return self.verdict.kind != "pre" and self.verdict.name != "fields"
