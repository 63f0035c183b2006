"""Operations on any value."""

from __future__ import annotations

from typing import TYPE_CHECKING

from pipeproof.ocl.dialect import ECLIPSE, USE
from pipeproof.ocl.library.definitions import BEYOND_USE, operation
from pipeproof.ocl.model import Class
from pipeproof.ocl.types import BOOLEAN, REAL, STRING, EnumType, Kind, Type, conforms
from pipeproof.ocl.values import Collection, EnumValue, Value, equal, format_value, type_of

if TYPE_CHECKING:
    from pipeproof.ocl.interpreter import Interpreter


@operation(
    "=(OclAny, OclAny): Boolean", "Equality. Undefined equals itself, and `1 = 1.0`.", takes_undefined=(0, 1)
)
def _equal(left: Value, right: Value) -> bool:
    return equal(left, right)


@operation("<>(OclAny, OclAny): Boolean", "The opposite of `=`.", takes_undefined=(0, 1))
def _unequal(left: Value, right: Value) -> bool:
    return not equal(left, right)


@operation(
    "isUndefined(OclAny): Boolean",
    "Whether the value is null.",
    aliases=["oclIsUndefined"],
    takes_undefined=(0,),
)
def _is_undefined(value: Value) -> bool:
    return value is None


@operation("isDefined(OclAny): Boolean", "Whether the value is not null.", takes_undefined=(0,))
def _is_defined(value: Value) -> bool:
    return value is not None


@operation(
    "oclAsSet(T): Set(T)",
    "The Set of this one value, or the empty Set for null. `->` on a single value implies it.",
    dialects=BEYOND_USE,
    takes_undefined=(0,),
)
def _as_set(value: Value) -> Collection:
    return Collection(Kind.SET, () if value is None else (value,))


def _printable_in_use(source: Type) -> Type | None:
    return STRING if conforms(source, REAL) or source is BOOLEAN or isinstance(source, EnumType) else None


@operation(
    "toString(OclAny): String",
    "A number, a Boolean or an enumeration literal as text.",
    dialects=[USE],
    contextual=True,
    typing=_printable_in_use,
)
@operation("toString(OclAny): String", "The value as text.", dialects=BEYOND_USE, contextual=True)
def _to_string(interpreter: Interpreter, value: Value) -> str:
    if isinstance(value, str | EnumValue):
        return value if isinstance(value, str) else value.name
    return format_value(value, interpreter.world)


@operation(
    "oclIsNew(OclAny): Boolean",
    "In a postcondition, whether the operation created the object.",
    contextual=True,
    typing=lambda source: BOOLEAN if isinstance(source, Class) else None,
)
def _is_new(interpreter: Interpreter, instance: Value) -> bool:
    before = interpreter.previous or interpreter
    return instance not in before.all_instances(interpreter.world.class_of(instance)).counts


@operation(
    "useToId(OclAny): String",
    "The name of an object.",
    dialects=[USE],
    contextual=True,
    typing=lambda source: STRING if isinstance(source, Class) else None,
)
def _object_name(interpreter: Interpreter, instance: Value) -> str:
    return interpreter.world.name_of(instance)


@operation(
    "oclType(OclAny): Classifier",
    "The type of the value.",
    dialects=BEYOND_USE,
    aliases=["eClass"],
    contextual=True,
)
def _type(interpreter: Interpreter, value: Value) -> Type:
    return type_of(value, interpreter.world)


@operation("name(Classifier): String", "The name of a type.", dialects=BEYOND_USE)
def _name(classifier: Type) -> str:
    return str(classifier)


@operation(
    "conformsTo(Classifier, Classifier): Boolean",
    "Whether one type is a kind of another.",
    dialects=[ECLIPSE],
)
def _conforms_to(classifier: Type, other: Type) -> bool:
    return conforms(classifier, other)


@operation(
    "oclContainer(OclAny): OclAny",
    "The object that contains this one.",
    dialects=BEYOND_USE,
    aliases=["eContainer"],
    contextual=True,
)
def _container(interpreter: Interpreter, instance: Value) -> Value:
    world = interpreter.containment_of(instance)
    return world.container_of(instance) if world else None


@operation(
    "oclContents(OclAny): Set(OclAny)",
    "The objects that this one contains directly.",
    dialects=BEYOND_USE,
    aliases=["eContents"],
    contextual=True,
)
def _contents(interpreter: Interpreter, instance: Value) -> Collection:
    world = interpreter.containment_of(instance)
    return Collection(Kind.SET, tuple(world.contents_of(instance)) if world else ())
