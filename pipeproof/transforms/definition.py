"""What the folder of a transformation declares: its parameters and its effect on the schema."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum
from pathlib import Path
from typing import TYPE_CHECKING, Any, Protocol

from pipeproof.errors import PipeproofError
from pipeproof.metamodel.outline import Entries, Node, spell
from pipeproof.ocl.types import Type
from pipeproof.tables.schema import DataType
from pipeproof.transforms.schema import Cell, Deferred, Field, Schema

if TYPE_CHECKING:
    from pipeproof.transforms.contracts import Contracts


class Kind(Protocol):
    """What a parameter holds."""

    def ocl_type(self, contracts: Contracts) -> Type: ...

    def json_schema(self) -> dict[str, Any]: ...

    def describe(self) -> str: ...

    def read(self, node: Node, use: Use) -> Any: ...


@dataclass(frozen=True)
class Parameter:
    kind: Kind
    doc: str
    default: Any = None
    """As a model would spell it."""
    required: bool = False


class Rows(Enum):
    """Where the rows of the result come from."""

    SAME = "one for each row of the input"
    DEFINED = "those that `sourceRows()` lists"
    DRAWN = "rows of the input, picked in a way that the model leaves open"
    UNKNOWN = "any"


class Order(Enum):
    KEPT = "the rows come in the order that the contract gives them, if the input has one"
    FREE = "any order will do, unless the step asks for one"
    SET = "the order is the point of the transformation"
    PARTLY_SET = "the contract itself checks the order, which it does not fully determine"


@dataclass(frozen=True)
class Write:
    """A field that the contract's `expected(i)` defines."""

    name: str
    source: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)
    """Those of the definition's `details` that differ between the written fields."""


@dataclass(frozen=True)
class Effect:
    schema: Schema
    writes: Sequence[Write] = ()
    renamed: Mapping[str, str] = field(default_factory=dict)
    """The old name of each field that has a new one."""
    rows: Rows = Rows.SAME
    order: Order = Order.KEPT
    needs_order: bool = False
    """The result depends on the order of the input's rows."""
    repeats_rows: bool = False
    """A drawn row may be drawn again."""
    has_doubtful_rows: bool = False
    """Rounding noise may decide whether some rows stay. `partner` is 1 for those that the contract keeps."""
    is_opaque: bool = False
    """The contract does not say what the written fields hold."""
    details: Mapping[str, Any] = field(default_factory=dict)
    """Values for the definition's `details`."""


@dataclass(eq=False)
class Definition:
    name: str
    summary: str
    parameters: Mapping[str, Parameter]
    effect: Callable[[Use], Effect]
    each_field: bool = False
    """`field` may name several, and the transformation is then applied to each in turn."""
    details: Mapping[str, Type] = field(default_factory=dict)
    """Attributes of the contract besides the parameters. The effect gives their values."""
    parses: Callable[[Entries], bool] = lambda arguments: False
    """Whether these arguments say how the text in `field` is to be read."""
    example: str = ""
    folder: Path = Path()
    """Holds `contract.ocl` and `pandas.py.jinja`. The library sets it."""

    @property
    def class_name(self) -> str:
        return self.name[:1].upper() + self.name[1:]


# The distinct values of a field, as they appear. The table is the transformation's input where it is None.
Discover = Callable[[str | None, str], list[Cell]]


@dataclass
class Surroundings:
    """What a transformation can see besides its own input."""

    contracts: Contracts
    tables: dict[str, Schema]
    table_name: str = ""
    """What its input is called in messages."""
    gone: dict[str, str] = field(default_factory=dict)
    """For each field that the input no longer has, the step that removed it."""
    discover: Discover | None = None
    count_missing: Callable[[str], tuple[int, int]] | None = None


class Use:
    """One use of a transformation, on one field. `use["name"]` is the value of a parameter."""

    def __init__(
        self,
        definition: Definition,
        given: Entries,
        schema: Schema,
        around: Surroundings,
        source: Field | None,
    ) -> None:
        self.definition = definition
        self.given = given
        self.schema = schema
        self.around = around
        self._source = source
        self.target: Field | None = None
        self._values: dict[str, Any] = {}

    def __getitem__(self, name: str) -> Any:
        if name not in self._values:
            parameter = self.definition.parameters[name]
            node = self.given.get(name) or (None if parameter.default is None else spell(parameter.default))
            self._values[name] = None if node is None else parameter.kind.read(node, self)
        return self._values[name]

    @property
    def has_source(self) -> bool:
        return self._source is not None

    @property
    def source(self) -> Field:
        """The field that it works on."""
        if self._source is None:
            raise self.error(f"{self.definition.name} needs 'field' here")
        return self._source

    def has(self, name: str) -> bool:
        """Whether the model gives the parameter, if only as null."""
        return name in self.given.entries

    def error(self, message: str, at: str | None = None, hint: str | None = None) -> PipeproofError:
        return (self.given.entries.get(at or "") or self.given).error(message, hint)

    def one_of(self, *names: str) -> str:
        """The one among these parameters that the model gives."""
        given = [name for name in names if self.given.get(name)]
        if len(given) != 1:
            listing = " or ".join(f"`{name}`" for name in names)
            verb = "takes only one of" if given else "needs"
            raise self.error(f"{self.definition.name} {verb} {listing}", given[-1] if given else None)
        return given[0]

    def only_with(self, is_met: bool, condition: str, *names: str) -> None:
        """Refuses parameters that would be ignored."""
        for name in names:
            if self.given.get(name) and not is_met:
                raise self.given.key(name).error(f"{name!r} applies only with {condition}")

    def find(self, node: Node) -> Field:
        return self.schema.find(node, self.around.table_name, self.around.gone)

    def assume(self, type: DataType) -> None:
        """Gives a type to a field that has neither values nor a declaration."""
        if self.source.is_blank:
            self._source = replace(self.source, type=type, is_blank=False)

    def require_numbers(self, purpose: str | None = None) -> None:
        self.assume(DataType.DOUBLE)
        self.require_numeric(self.source, purpose or self.definition.name, "field")

    def require_numeric(self, field: Field, purpose: str, at: str) -> None:
        if not (field.type.is_numeric or field.is_blank):
            hint = "Convert it first with `cast` or `parseInt`, or declare its type."
            raise self.error(
                f"{purpose} needs numbers, but {field.name!r} has the type {field.type}", at, hint
            )

    def distinct_values(self, name: str, table: str | None = None, *, ascending: bool = True) -> list[Cell]:
        """Of a field in the input or in another table. Unless `ascending`, as they first appear."""
        if self.around.discover is None:
            raise Deferred
        found: list[Any] = self.around.discover(table, name)
        return sorted(found) if ascending else found

    def missing_count(self, name: str) -> tuple[int, int]:
        """How many cells of a field of the input are missing, and how many it has."""
        if self.around.count_missing is None:
            raise Deferred
        return self.around.count_missing(name)

    def write(self, result: Field, **effect: Any) -> Effect:
        """The effect of replacing the field or, with `derived`, of adding one beside it."""
        if "derived" in self.definition.parameters and self["derived"]:
            name = self["derived"].replace("{field}", result.name) if self.has_source else self["derived"]
            if not (self.has_source and name == self.source.name):
                result = replace(result, name=name, is_id=False, is_target=False, other_names=())
        self.target = result
        source = self.source.name if self.has_source else None
        return Effect(self.schema.with_fields(result), [Write(result.name, source)], **effect)
