"""From the text of a `.use` file to its model. Faults are collected and reported together."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from lark import Token

from pipeproof.errors import PipeproofError, Position, raise_all
from pipeproof.files import read_text
from pipeproof.ocl.parser import Node
from pipeproof.ocl.types import EnumType, Type
from pipeproof.usefiles import associations, imports
from pipeproof.usefiles.checker import Warn, ignore
from pipeproof.usefiles.constraints import ConstraintReader
from pipeproof.usefiles.declarations import Declarations
from pipeproof.usefiles.members import MemberReader
from pipeproof.usefiles.model import Association, Invariant, UseClass, UseModel
from pipeproof.usefiles.syntax import parse_invariants, parse_model

MAX_IMPORT_DEPTH = 100


def load_model(path: Path, warn: Warn = ignore, declarations: type[Declarations] = Declarations) -> UseModel:
    """A subclass of `Declarations` can add type names, or check expressions in another dialect."""
    return _Library(warn, declarations).load(path)


def read_model(text: str, path: Path = Path("model.use"), warn: Warn = ignore) -> UseModel:
    """`path` is named in errors, and imports are looked for beside it."""
    return _Library(warn).read(text, path)


def load_invariants(path: Path, model: UseModel, warn: Warn = ignore) -> list[Invariant]:
    """Adds the invariants of a file to the model: all of them or, after a fault, none."""
    syntax = parse_invariants(read_text(path), Position(str(path)))
    before = dict(model.invariants)
    constraints = ConstraintReader(Declarations(syntax.source, model, warn))
    try:
        for node in syntax.tree.children:
            for read in constraints.class_context(node):
                read()
    except PipeproofError:
        model.invariants = before
        raise
    added = [each for name, each in model.invariants.items() if name not in before]
    for invariant in added:
        invariant.is_loaded = True
    return added


class _Library:
    """A model and those that it imports. A file that is reached in two ways is read once."""

    def __init__(self, warn: Warn, declarations: type[Declarations] = Declarations) -> None:
        self._warn, self._declarations = warn, declarations
        self._models: dict[Path, UseModel] = {}
        self._reading: list[Path] = []

    def load(self, path: Path) -> UseModel:
        text = read_text(path)
        if path.resolve() not in self._models:
            self._models[path.resolve()] = self.read(text, path)
        return self._models[path.resolve()]

    def read(self, text: str, path: Path) -> UseModel:
        syntax = parse_model(text, Position(str(path)))
        name = next(each for each in syntax.tree.children if isinstance(each, Token))
        nodes = [each for each in syntax.tree.children if each is not name]
        declarations = self._declarations(syntax.source, UseModel(str(name)), self._warn)
        self._reading.append(path.resolve())
        for node in _of_kind(nodes, "import"):
            *names, target = node.children
            imports.add(declarations, self._imported(path, target, declarations), names)
        self._reading.pop()
        _ModelReader(declarations, nodes).read()
        return declarations.model

    def _imported(self, importer: Path, token: Token, declarations: Declarations) -> UseModel:
        path = importer.parent / token[1:-1].replace("\\", "/")
        if not imports.is_file(path):
            raise declarations.error(f"there is no file {str(path)!r}", token)
        if path.resolve() in self._reading:
            raise declarations.error(f"{token[1:-1]!r} is imported in a cycle", token)
        if len(self._reading) >= MAX_IMPORT_DEPTH:
            raise declarations.error(f"imports are nested more than {MAX_IMPORT_DEPTH} levels deep", token)
        return self.load(path)


def _of_kind(nodes: list[Node], *kinds: str) -> list[Node]:
    return [node for node in nodes if node.data in kinds]


class _ModelReader:
    """Works in stages, each on what the earlier ones declared, so that the order in the file is free."""

    def __init__(self, declarations: Declarations, nodes: list[Node]) -> None:
        self.declarations, self.model, self.nodes = declarations, declarations.model, nodes
        self.parents: dict[UseClass, list[Token]] = {}
        self.members: dict[UseClass, Node] = {}
        self.ends: dict[Association, Node | None] = {}

    def read(self) -> None:
        declared = _of_kind(self.nodes, "enum", "class", "association", "association_class")
        _stage(partial(getattr(self, f"_{node.data}"), *node.children) for node in declared)
        _stage(partial(self._inherit, cls, tokens) for cls, tokens in self.parents.items())
        for cls in self.parents:
            self.declarations.close_hierarchy(cls)
        classes = sorted(self.members, key=lambda cls: len(cls.ancestry))

        members = MemberReader(self.declarations)
        _stage(partial(members.declare, cls, self.members[cls]) for cls in classes)
        _stage(partial(members.check_inheritance, cls) for cls in classes)
        ends = associations.EndReader(self.declarations)
        ordered = sorted(self.ends, key=lambda association: len(association.cls.ancestry))
        _stage(partial(ends.declare, association, self.ends[association]) for association in ordered)
        _stage(partial(associations.add_roles, self.model, association) for association in ordered)
        _stage(ends.relations)
        associations.specialize(self.model)

        constraints = ConstraintReader(self.declarations)
        steps = [*members.bodies, *ends.derivations]
        for cls in sorted(self.members, key=lambda cls: cls.association is not None):
            steps += constraints.of_class(cls, self.members[cls])
        errors: list[PipeproofError] = []
        for node in _of_kind(self.nodes, "class_context", "operation_context"):
            try:
                steps += getattr(constraints, node.data)(node)
            except PipeproofError as error:
                errors.append(error)
        _stage(steps, errors)

    def _claim(self, token: Token, declared: Type) -> None:
        name = self.declarations.new_name(token)
        existing = self.model.find_type([name])
        replaces = isinstance(existing, UseClass) and existing.keyword == "association"
        if existing and not (replaces and existing not in self.parents):  # an imported association gives way
            raise self.declarations.error(f"the model already has {name!r}", token)
        self.model.associations.pop(name, None)
        self.model.aliases.pop(name, None)
        imports.register(self.model, name, declared)

    def _enum(self, token: Token, *literals: Token) -> None:
        names = [self.declarations.new_name(each) for each in literals]
        for index, literal in enumerate(literals):
            if names.index(literal) != index:
                raise self.declarations.error(f"the literal {str(literal)!r} is declared twice", literal)
        self._claim(token, EnumType(str(token), tuple(names)))

    def _new_class(self, token: Token, keyword: str, abstract: Node | None, parents: Node | None) -> UseClass:
        position = self.declarations.source.position(token)
        cls = UseClass(str(token), is_abstract=abstract is not None, keyword=keyword, position=position)
        if keyword.startswith("association"):
            cls.association = Association(cls.name, "association", cls, position=position)
        self._claim(token, cls)
        self.parents[cls] = parents.children if parents else []
        return cls

    def _class(
        self, abstract: Node | None, kind: Node, token: Token, parents: Node | None, members: Node
    ) -> None:
        self.members[self._new_class(token, str(kind.children[0]), abstract, parents)] = members

    def _association(self, kind: Node, token: Token, ends: Node) -> None:
        association = self._new_class(token, "association", None, None).association
        assert association
        association.keyword, self.ends[association] = str(kind.children[0]), ends

    def _association_class(
        self,
        abstract: Node | None,
        token: Token,
        parents: Node | None,
        ends: Node | None,
        members: Node,
        whole_part: Token | None,
    ) -> None:
        cls = self._new_class(token, "associationclass", abstract, parents)
        assert cls.association
        cls.association.keyword = str(whole_part or "association")
        self.members[cls], self.ends[cls.association] = members, ends

    def _inherit(self, cls: UseClass, tokens: list[Token]) -> None:
        for token in tokens:
            parent = self.declarations.types.class_named(token)
            if parent.keyword != cls.keyword:
                message = f"the {cls.keyword} {cls} cannot inherit from the {parent.keyword} {parent}"
                raise self.declarations.error(message, token)
            if cls in parent.lineage():
                raise self.declarations.error(f"{cls} would inherit from itself", token)
            if parent not in cls.superclasses:
                cls.superclasses.append(parent)


def _stage(steps: Iterable[Callable[[], None]], earlier: Iterable[PipeproofError] = ()) -> None:
    errors = list(earlier)
    for step in steps:
        try:
            step()
        except PipeproofError as error:
            errors.append(error)
    raise_all(sorted(errors, key=lambda error: error.position.line if error.position else 0))
