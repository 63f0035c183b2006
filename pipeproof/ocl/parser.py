"""Text to syntax trees, with a located error for whatever does not parse."""

from __future__ import annotations

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache, cached_property, partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, cast

from lark import Lark, Token, Tree, UnexpectedCharacters, UnexpectedToken
from lark.lark import PostLex

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl.dialect import STANDARD, Dialect
from pipeproof.ocl.limits import MAX_NESTING, make_room
from pipeproof.ocl.parsetables import load_parser, remembered
from pipeproof.ocl.values import from_utf16_units

if TYPE_CHECKING:

    class Node(Tree[Any]):
        """The grammar, not the type checker, knows which child is a token and which a node."""

        children: list[Any]
else:
    Node = Tree

_FOLDER = Path(__file__).parent


@dataclass
class Source:
    """A text, and the place in its file at which it starts."""

    text: str
    origin: Position

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")

    def position(self, at: Node | Token) -> Position:
        place: Any = at if isinstance(at, Token) else at.meta
        return self.position_at(getattr(place, "line", 1), getattr(place, "column", 1))

    def position_at(self, line: int, column: int) -> Position:
        origin, shown = self.origin, self.lines[line - 1]
        if line == 1 and origin.column > 1:
            column += origin.column - 1
            in_place = origin.source_line[origin.column - 1 :].startswith(shown)
            shown = origin.source_line if in_place else " " * (origin.column - 1) + shown
        return Position(origin.file, max(origin.line, 1) + line - 1, column, shown)

    def error(self, message: str, at: Node | Token, hint: str | None = None) -> PipeproofError:
        return PipeproofError(message, self.position(at), hint)

    def text_of(self, node: Node) -> str:
        return self.text[node.meta.start_pos : node.meta.end_pos]

    def comment_above(self, node: Node) -> str:
        """The `--` lines directly above a node, as one paragraph."""
        found: list[str] = []
        for line in reversed(self.lines[: node.meta.line - 1]):
            if not line.lstrip().startswith("--"):
                break
            found.append(line.strip().lstrip("-").strip())
        return " ".join(reversed(found)).strip()


@dataclass
class Syntax:
    tree: Node
    source: Source


class _WholeWords(PostLex):
    """Has the lexer always try NAME, or it would read `order` as `or` and `der` where no name can stand."""

    always_accept = ("NAME",)

    def process(self, stream: Iterator[Token]) -> Iterator[Token]:
        return stream


class Grammar:
    """The expression grammar with further rules. It is analysed, or loaded, at its first use."""

    def __init__(self, extensions: Sequence[Path], starts: Sequence[str]) -> None:
        self._files = [_FOLDER / "grammar.lark", *extensions]
        self._starts = list(starts)

    @cached_property
    def _rules(self) -> str:
        return "\n".join(path.read_text(encoding="utf-8") for path in self._files)

    @cached_property
    def _parser(self) -> Lark:
        return load_parser(
            self._rules, parser="lalr", start=self._starts, propagate_positions=True, postlex=_WholeWords()
        )

    def parse(self, text: str, origin: Position, start: str, dialect: Dialect) -> Syntax:
        source = Source(text, origin)
        make_room()
        parse = partial(self._parse, text, start)
        is_own = start == "document" and Path(origin.file).is_relative_to(_FOLDER.parent)
        try:
            tree = cast(Node, remembered(repr((self._rules, start, text)), parse) if is_own else parse())
        except UnexpectedCharacters as error:
            raise _bad_character(source, error) from None
        except UnexpectedToken as error:
            raise self._bad_token(source, error) from None
        _check_shape(tree, source, dialect)
        return Syntax(tree, source)

    def _parse(self, text: str, start: str) -> Any:
        return self._parser.parse(text, start=start)

    def _bad_token(self, source: Source, error: UnexpectedToken) -> PipeproofError:
        token = error.token
        expected = self._describe(error.accepts or error.expected)
        if token.type == "$END":
            position = source.position_at(token.end_line or 1, token.end_column or 1)
            return PipeproofError(f"the text ends too early{expected}", position)
        around = source.text[max(0, token.start_pos - 1) : token.start_pos + len(token) + 1]
        hint = next((hint for habit, hint in _HABITS.items() if habit in around), None)
        return source.error(f"unexpected {str(token)[:40]!r}{expected}", token, hint or _WORDS.get(token))

    def _describe(self, terminals: set[str]) -> str:
        if {"INTEGER", "STRING", "IF"} <= terminals:
            return ": expected an expression"
        spellings = {each.name: each.pattern.value for each in self._parser.terminals}
        words = {_TERMINALS.get(name) or repr(spellings.get(name, name)) for name in terminals}
        if "IMPLIES" in terminals or "'.'" in words:
            words -= {
                repr(each) for each in (*STANDARD.precedence, ".", "->", "?.", "?->", "::", "@", "[", "(")
            }
            words -= {"a string"}
        return f": expected {' or '.join(sorted(words))}" if 0 < len(words) <= 6 else ""


_TERMINALS = {"NAME": "a name", "STRING": "a string", "INTEGER": "a number", "$END": "the end"}
_HABITS = {
    "==": "Equality is written '='.",
    "!=": "Inequality is written '<>'.",
    "=>": "Write '>=' to compare, or 'implies'.",
    "||": "Write 'or'.",
    "&": "Write 'and'.",
    "!": "Write 'not'.",
    "**": "Write x.pow(y).",
    "^": "Write x.pow(y).",
    "//": "Whole-number division is written 'div', and a comment starts with '--'.",
    "%": "Write x.mod(y).",
    '"': "Strings take single quotes. A name with odd characters is written _'odd name'.",
    "`": "A name with odd characters is written _'odd name'.",
}
_WORDS = {
    "mod": "Write x.mod(y).",
    "is": "Write x = null, or x <> null.",
    "in": "Write Set{1, 2}->includes(x).",
    "AND": "Keywords are written in lower case.",
    "OR": "Keywords are written in lower case.",
}


def _bad_character(source: Source, error: UnexpectedCharacters) -> PipeproofError:
    position = source.position_at(error.line, error.column)
    if error.char == "'":
        return PipeproofError("this string is never closed", position)
    rest = source.text[error.pos_in_stream :]
    hint = next((hint for habit, hint in _HABITS.items() if rest.startswith(habit)), None)
    return PipeproofError(f"unexpected character {error.char!r}", position, hint)


def _check_shape(tree: Node, source: Source, dialect: Dialect) -> None:
    """Refuses nesting that later stages could not follow, and names that USE cannot read."""
    pending = [(tree, 1)]
    while pending:
        node, depth = pending.pop()
        depth += len(node.children) // 2 if node.data in ("operators", "let", "conditional") else 1
        if depth > MAX_NESTING:
            raise source.error(f"this is nested more than {MAX_NESTING:,} levels deep", node)
        for child in node.children:
            if isinstance(child, Node):
                pending.append((child, depth))
            elif dialect.strict and child and child.type == "NAME" and (not child.isascii() or "'" in child):
                raise source.error("a name in USE has only ASCII letters, digits, '_' and '$'", child)


_ESCAPE = re.compile(r"\\(u[0-9a-fA-F]{4}|[0-3][0-7]{2}|[0-7]{1,2}|.)", re.DOTALL)
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r", "f": "\f", "'": "'", '"': '"', "\\": "\\"}


def unescape(text: str, dialect: Dialect = STANDARD) -> str:
    """Outside USE an unknown escape stays as written, so that `'\\d+'` is the regular expression it seems."""

    def replace(match: re.Match[str]) -> str:
        code = match[1]
        if code in _ESCAPES:
            return _ESCAPES[code]
        if len(code) == 5:
            return chr(int(code[1:], 16))
        if not dialect.strict:
            return match[0]
        if code == "b" or code[0] in "01234567":
            return "\b" if code == "b" else chr(int(code, 8))
        raise ValueError(f"unknown escape \\{code}")

    return from_utf16_units(_ESCAPE.sub(replace, text)) if "\\" in text else text


def name_of(token: Token) -> str:
    """The name that a token spells, plainly or as `_'odd name'`."""
    return unescape(token[2:-1]) if token.endswith("'") else str(token)


@cache
def grammar_for(dialect: Dialect) -> Grammar:
    """Expressions and Complete OCL documents."""
    if dialect is not STANDARD and not dialect.strict:
        return grammar_for(STANDARD)
    comments = [SLASH_COMMENTS] if dialect.strict else []
    return Grammar([_FOLDER / "documents.lark", *comments], ["expression", "document"])


SLASH_COMMENTS = _FOLDER / "comments.lark"


def parse_expression(text: str, origin: Position, dialect: Dialect = STANDARD) -> Syntax:
    return grammar_for(dialect).parse(text, origin, "expression", dialect)
