"""YAML 1.2 text as an outline with positions."""

from __future__ import annotations

import re

from ruamel.yaml import YAML
from ruamel.yaml.error import MarkedYAMLError, YAMLError
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode
from ruamel.yaml.nodes import Node as YamlNode

from pipeproof.errors import PipeproofError, Position
from pipeproof.metamodel.outline import Entries, Items, Node, Scalar, as_entries, as_items

DEEPEST_NESTING = 64
MOST_VALUES = 1_000_000  # counted after aliases are expanded
_BARE_INTERVAL = re.compile(r"[:,]\s+\[[^\[\]\"']*,[^\[\]\"']*\)")
_BARE_PARAMETER = re.compile(r"[\[{].*[:,\[]\s*\$\{")


def read_yaml(text: str, file: str) -> Node:
    reader = _Reader(text, file)
    try:
        root = YAML(typ="safe", pure=True).compose(text)
    except MarkedYAMLError as error:
        raise reader.syntax_error(error) from None
    except (YAMLError, AssertionError) as error:
        raise PipeproofError(
            f"this is not valid YAML: {str(error).splitlines()[0]}", Position(file)
        ) from None
    except RecursionError:
        raise PipeproofError(
            f"the file nests more than {DEEPEST_NESTING} levels deep", Position(file)
        ) from None
    if root is None:
        raise PipeproofError("the file is empty", Position(file))
    return reader.node(root, 0)


class _Reader:
    def __init__(self, text: str, file: str) -> None:
        self._lines = text.split("\n")
        self._file = file
        self._sizes: dict[int, int] = {}
        self._done: dict[int, Node] = {}
        self._values = 0

    def _position(self, line: int, column: int) -> Position:
        return Position(self._file, line + 1, column + 1, self._lines[min(line, len(self._lines) - 1)])

    def syntax_error(self, error: MarkedYAMLError) -> PipeproofError:
        marks = [mark for mark in (error.problem_mark, error.context_mark) if mark]
        positions = [self._position(mark.line, mark.column) for mark in marks] or [Position(self._file)]
        for position in positions:
            if _BARE_INTERVAL.search(position.source_line):
                return PipeproofError("an interval must be in quotes", position, 'Write it like "[1, 3)".')
            if _BARE_PARAMETER.search(position.source_line):
                return PipeproofError(
                    "inside brackets, a parameter must be in quotes", position, 'Write "${name}".'
                )
        is_tab = re.match(r" *\t", positions[0].source_line)
        hint = "Indent with spaces, not tabs." if is_tab else None
        if not hint and len(positions) > 1 and positions[1].line != positions[0].line:
            hint = f"The part that it belongs to begins on line {positions[1].line}."
        return PipeproofError(f"this is not valid YAML: {error.problem}", positions[0], hint)

    def node(self, node: YamlNode, depth: int) -> Node:
        position = self._position(node.start_mark.line, node.start_mark.column)
        if depth > DEEPEST_NESTING:
            raise PipeproofError(f"the file nests more than {DEEPEST_NESTING} levels deep", position)
        if id(node) in self._done:  # an alias
            self._values += self._sizes[id(node)]
        else:
            before, self._values = self._values, self._values + 1
            self._done[id(node)] = self._convert(node, position, depth)
            self._sizes[id(node)] = self._values - before
        if self._values > MOST_VALUES:
            raise PipeproofError(f"the file expands to more than {MOST_VALUES:,} values", position)
        return self._done[id(node)]

    def _convert(self, node: YamlNode, position: Position, depth: int) -> Node:
        if not str(node.tag).startswith("tag:yaml.org,2002:") or "python/" in str(node.tag):
            raise PipeproofError(
                f"a model uses no YAML tags, and here is {node.tag}", position, "Put it in quotes."
            )
        if isinstance(node, SequenceNode):
            return Items([self.node(item, depth + 1) for item in node.value], position=position)
        if isinstance(node, MappingNode):
            return self._mapping(node, position, depth)
        assert isinstance(node, ScalarNode)
        if str(node.tag).endswith(":null"):
            return Scalar(None, position=position)
        # JSON, which is YAML too, spells a character past U+FFFF as two escapes.
        text = node.value.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
        return Scalar(text, position=self._text_start(node, position))

    def _text_start(self, node: ScalarNode, position: Position) -> Position:
        """Where the text itself begins, so that a fault in an expression is shown at its own column."""
        line, column = node.start_mark.line, node.start_mark.column
        if node.style in ("|", ">") and line + 1 < len(self._lines):
            first = self._lines[line + 1]
            return self._position(line + 1, len(first) - len(first.lstrip()))
        return self._position(line, column + 1) if node.style in ("'", '"') else position

    def _mapping(self, node: MappingNode, position: Position, depth: int) -> Entries:
        entries: dict[str, Node] = {}
        positions: dict[str, Position | None] = {}
        merged: list[Entries] = []
        for key_node, value_node in node.value:
            key, value = self.node(key_node, depth + 1), self.node(value_node, depth + 1)
            if str(key_node.tag).endswith(":merge"):
                merged += map(as_entries, as_items(value))
            elif not isinstance(key, Scalar) or key.text is None:
                raise key.error(
                    "a key must be text", "Put it in quotes. For missing values, use `mapMissingTo`."
                )
            elif key.text in entries:
                raise key.error(f"the key {key.text!r} is given twice")
            else:
                entries[key.text], positions[key.text] = value, key.position
        for other in merged:
            for name in [name for name in other.entries if name not in entries]:
                entries[name], positions[name] = other.entries[name], other.key(name).position
        return Entries(entries, positions, position=position)
