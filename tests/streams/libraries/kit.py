"""Seeded random records, and the models that probe every operation."""

import json
import math
import os
import random
from dataclasses import replace
from functools import cache
from pathlib import Path

from pipeproof.errors import Position
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.types import CollectionType
from pipeproof.streams.records import (
    Attribute,
    Enumeration,
    RecordClass,
    RecordModel,
    Rule,
    load_record_model,
    subset,
)
from pipeproof.streams.records.reference import Judge
from pipeproof.streams.records.rules import ocl_model

HERE = Path(__file__).parent
SEEDS = int(os.environ.get("PIPEPROOF_SEEDS", "1"))
POOLS = {
    "integer": [0, 1, 1, 2, 2, 3, -1, -2, 7, -7, 2**31, 2**53, 2**53 + 1, -(2**53) - 1, 2**63 - 1, -(2**63), 10**18 + 3],
    "double": [0.0, -0.0, 1.0, 0.1, 0.2, 0.5, 1.5, -2.5, 2.0, 0.49999999999999994, 1e-3, 1e7, 2e23, 1e16, -1e16, 2.0**53, 2.0**63, 5e-324, 1.7e308, math.inf, -math.inf, math.nan],
    "string": ["", "a", "a", "b", "ab", "AB", "a b,c", " a\t", "a\n", "a\r", "\na\n", "a\u2028", "\u00a0", "\x0b", "\0", "é", "e\u0301", "ß", "İ", "ı", "K", "ΟΔΟΣ", "Σ", "α1Σ", "😀", "a😀b", "\uffff", "\ufeffa", "٣", "12", "-007", "+1.50", " 1e3 ", ".5", "1_0", "0x1F", "Infinity", "99999999999999999999", "TRUE", '"\\', "<a>&", "$1", "2024-02-29", "2023-02-29", "0000-01-01", "2024-01-31 23:59", "2024-01-31T12:00:00.120", "2024-01-31T12:00:00Z", "24:00", "07:05"],
    "boolean": [True, False],
    "date": ["2024-02-29", "2024-03-01", "2023-12-31", "1970-01-01", "1969-12-31", "1582-10-10", "0001-01-01", "0099-03-01", "9999-12-31"],
    "dateTime": ["2024-02-29T12:00:00Z", "2024-03-01T00:00:00Z", "2024-03-31T01:30:00.5Z", "1969-12-31T23:59:59.999999Z", "0001-01-01T00:00:00.000001Z", "9999-12-31T23:59:59.999999Z"],
    "time": ["00:00:00", "12:30:00", "23:59:59.999999", "07:05:10.01"],
}  # fmt: skip


def random_record(model, chance, cls=None, depth=0):
    def value(attribute):
        if variants := model.variants(attribute.type):
            chosen = chance.choice(variants)
            tag = {"$type": chosen.name} if model.is_polymorphic(attribute.type) else {}
            return tag | random_record(model, chance, chosen, depth + 1)
        if attribute.name in ("n", "k", "quantity"):
            return chance.randint(-1, 3)
        if attribute.type in ("integer", "double") and chance.random() < 0.2:
            number = chance.getrandbits(63) * chance.choice([1, -1])
            return number if attribute.type == "integer" else number / 10 ** chance.randint(0, 25)
        return chance.choice(POOLS.get(attribute.type) or model.enumeration_named[attribute.type].literals)

    record = {}
    for each in (cls or model.class_named[model.root]).attributes:
        if each.is_many:
            record[each.name] = [value(each) for _ in range(chance.randint(0, 3) if depth < 3 else 0)]
        else:
            is_missing = depth > 3 or chance.random() < (0.03 if each.lower else 0.12)
            record[each.name] = None if is_missing else value(each)
    return record


def same(left, right):
    """Also in the sign of a zero, and in NaN."""
    return json.dumps(left, sort_keys=True) == json.dumps(right, sort_keys=True)


def expressions():
    lines = (HERE / "models/values.ocl").read_text(encoding="utf-8").splitlines()
    return [line for line in lines if not line.startswith("--")]


def _as_text(model, text):
    """OCL that spells the value of an expression, so that a record can say what is expected."""
    types = ocl_model(model)
    found = compile_expression(text, Position(text), types, {"self": types.classes["Probe"]}).type
    spelled = "v.toString()"
    if isinstance(found, CollectionType):
        spelled = "v->iterate(item; all : String = '' | all + ',' + if item = null then '?' else item.toString() endif)"
    return f"(let v = ({text}) in if v = null then 'undefined' else {spelled} endif)", str(found)


def _condition(chance, atoms, depth):
    if not depth or chance.random() < 0.15:
        return f"({chance.choice(atoms)})"
    left, right = (_condition(chance, atoms, depth - 1) for _ in range(2))
    word = chance.choice(["and", "or", "implies", "and", "or", "implies", "xor", "="])
    return f"({'not ' * (chance.random() < 0.3)}({left} {word} {right}))"


@cache
def probe(texts):
    """A model whose rule `vN` holds if an expression has the Nth of the expected values, and the spelled values.

    The other rules are conditions, alone and combined at random.
    """
    model = load_record_model(HERE / "models/probe.use")
    texts = texts or expressions()
    spelled = [_as_text(model, text) for text in texts]
    rules = [
        Rule("Probe", f"v{n}", f"{text} = expected->at({n})", texts[n - 1])
        for n, (text, _) in enumerate(spelled, 1)
    ]
    atoms = [text for text, (_, type) in zip(texts, spelled, strict=True) if type == "Boolean"]
    chance = random.Random(1)
    conditions = [
        *atoms,
        *(f"not ({each})" for each in atoms),
        *(_condition(chance, atoms, 2) for _ in atoms),
    ]
    rules += [Rule("Probe", f"c{n}", text) for n, text in enumerate(conditions)]
    model = replace(model, rules=tuple(rules))
    types = ocl_model(model)
    values = [
        compile_expression(text, Position(text), types, {"self": types.classes["Probe"]})
        for text, _ in spelled
    ]
    return model, values


def probe_records(count, texts=None):
    model, values = probe(texts)
    chance, judge = random.Random(count), Judge(model)
    records = [random_record(model, chance) for _ in range(count)]
    for record in records:
        instance = judge.instances(record)[0][0]
        record["expected"] = [judge.interpreter.evaluate(each, {"self": instance}) for each in values]
    return records


def _awkward():
    """Names that are keywords, members or types in some target, or no identifiers at all."""
    names = ["class", "Class", "unit price", "unit_price", "2nd", "größe", "价格", "validate", "constructor", "__proto__", "self", "list", "to_json", "toString", "a\"b'\\u0022*/{x}", "default", "String", "_x"]  # fmt: skip
    kinds = ["string", "integer", "Object", "double", "String", "date"]
    attributes = tuple(
        Attribute(name, kinds[n % 6], definition='*/ """ \\u000a é\n') for n, name in enumerate(names)
    )
    return RecordModel(
        "class",
        "Record",
        (
            RecordClass("Record", (*attributes, Attribute("empties", "List", upper=None)), definition='"\\'),
            RecordClass("String", (Attribute("value", "Object", upper=2),)),
            RecordClass("List"),
        ),
        (Enumeration("Object", ("in", "None", "name", "a b", "é", "mro", "values", "1", "__proto__")),),
        (
            Rule(
                "Record",
                'odd "*/\\u000a',
                "self._'unit price' <> Object::_'a b' and self._'2nd'.value->notEmpty()",
            ),
        ),
        definition='"quoted" \\ <b>',
    )


@cache
def models():
    settlement = load_record_model(HERE.parent / "records/models/settlement.use")
    return {
        "settlement": settlement,
        "view": subset(settlement, ["type", "parties.country", "settlement.discount"], "Risk"),
        "orders": load_record_model(HERE / "models/orders.use"),
        "awkward": _awkward(),
        "probe": probe(None)[0],
    }


@cache
def records(name):
    if name == "probe":
        return probe_records(100 * SEEDS)
    chance = random.Random(name)
    return [random_record(models()[name], chance) for _ in range(80 * SEEDS)]
