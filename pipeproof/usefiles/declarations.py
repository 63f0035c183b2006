"""What the readers of one `.use` file share."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from typing import cast

from lark import Token

from pipeproof.ocl.parser import Node, Source
from pipeproof.ocl.printer import USE_RESERVED
from pipeproof.ocl.tree import Expression
from pipeproof.ocl.types import Type
from pipeproof.usefiles.checker import UseChecker, Warn
from pipeproof.usefiles.model import UseClass, UseModel


class Declarations:
    def __init__(self, source: Source, model: UseModel, warn: Warn) -> None:
        self.source, self.model, self.warn = source, model, warn
        self.error = source.error
        self.types = UseChecker(source, model, {})

    def new_name(self, token: Token) -> str:
        if token in USE_RESERVED:
            raise self.error(f"{str(token)!r} is reserved in USE", token)
        if "#" in token:
            raise self.error("a new name cannot contain '#'", token)
        return str(token)

    def parameters(self, node: Node) -> list[tuple[str, Type]]:
        for parameter in node.children:
            self.new_name(parameter.children[0])
        return self.types.parameters(node)

    def close_hierarchy(self, cls: UseClass) -> None:
        cls.ancestry = cast(list[UseClass], cls.lineage())

    def expression(
        self,
        node: Node,
        variables: Mapping[str, Type],
        expected: Type | None,
        role: str,
        implicit: Sequence[str] = (),
        *,
        in_postcondition: bool = False,
    ) -> Expression:
        checker = UseChecker(
            self.source, self.model, variables, self.warn, implicit, in_postcondition=in_postcondition
        )
        return checker.check(node, expected, role)
