"""On random pairs of rules, the interpreter looks for a record that refutes a verdict of safe."""

import math
import os
import random
import re
from dataclasses import replace

import pytest

from pipeproof.streams.catalog.compare import compare
from pipeproof.streams.records import Rule, reference_violations
from tests.streams.catalog.models import STRUCTURE, model_of

pytest.importorskip("z3")

GRAMMAR = {
    "B": [
        *["(B and B)", "(B or B)", "(B implies B)", "(B xor B)", "(not B)", "(if B then B else B endif)"],
        *[
            "self.lines->QUANTIFIER(l | L)",
            "self.labels->QUANTIFIER(s | s EQUAL S)",
            "self.labels->MEMBER(S)",
        ],
        *[
            "(I ORDER I)",
            "(R ORDER R)",
            "(I EQUAL I)",
            "(R EQUAL R)",
            "(S EQUAL S)",
            "(S ORDER S)",
            "(D ORDER D)",
            "(B EQUAL B)",
        ],
        *[
            "S.matches(PATTERN)",
            "S.startsWith(S)",
            "R.isDefined()",
            "Set{I, I}->MEMBER(I)",
            "self.lines->isUnique(l | l.quantity)",
        ],
        *["self.paid", "(self.kind EQUAL Kind::SALE)", "self.customer.isUndefined()"],
    ],
    "I": [
        *[
            "(I + I)",
            "(I - I)",
            "(I div I)",
            "I.mod(I)",
            "I.max(I)",
            "I.abs()",
            "S.size()",
            "R.round()",
            "D.daysUntil(D)",
        ],
        *[
            "self.lines->select(l | L)->size()",
            "self.lines->collect(l | l.quantity)->sum()",
            "self.lines->last().quantity",
        ],
        *[
            "self.count",
            "self.count",
            "self.customer.age",
            "self.lines->size()",
            "self.labels->asSet()->size()",
            "0",
            "1",
            "2",
            "(-1)",
        ],
    ],
    "R": [
        "(R + R)",
        "(R - R)",
        "(R * R)",
        "(R / R)",
        "R.min(R)",
        "R.abs()",
        "(-R)",
        *["self.total", "self.discount"] * 3,
        "0.0",
        "0.1",
        "1.0",
    ],
    "S": ["(S + S)", "S.toUpper()", *["self.code", "self.id"] * 2, "''", "'a'", "'A1'"],
    "D": ["D.plusDays(I)", "self.placed", "self.due", "'2024-01-02'", "'2024'"],
    "L": ["(L and L)", "(L or B)", "(l.quantity ORDER I)", "(l.price ORDER R)", "(l.quantity ORDER 1)"],
    "ORDER": ["<", "<=", ">", ">="],
    "EQUAL": ["=", "<>"],
    "QUANTIFIER": ["forAll", "exists", "one"],
    "MEMBER": ["includes", "excludes"],
    "PATTERN": ["'[a-z]*'", "'a|A1'", "'[^a]+'", "'.{0,1}'", r"'\\w\\d?'"],
}
SYMBOL = re.compile(rf"(?<![\w'])(?:{'|'.join(GRAMMAR)})(?![\w'])")
VALUES = {
    "count": [None, -1, 0, 1, 2, 3],
    "total": [None, -1.0, 0.0, 0.1, 0.3, 1.0, 5e-324, 1e308, math.inf, -math.inf, math.nan],
    "code": [None, "", "a", "A1", "b", "\n"],
    "due": [None, "2024-01-01", "2024-01-02", "9999-12-31"],
}


def grow(chance, symbol, depth):
    """As a symbol, its form, and the trees of the symbols in that."""
    forms = GRAMMAR[symbol]
    if depth <= 0:
        forms = [each for each in forms if not SYMBOL.search(each)] or forms[-1:]
    form = chance.choice(forms)
    return symbol, form, [grow(chance, each, depth - 1) for each in SYMBOL.findall(form)]


def mutated(chance, tree):
    symbol, form, parts = tree
    if not parts or chance.random() < 0.15:
        return grow(chance, symbol, 1)
    place = chance.randrange(len(parts))
    return symbol, form, [*parts[:place], mutated(chance, parts[place]), *parts[place + 1 :]]


def spelled(tree):
    parts = iter(tree[2])
    return SYMBOL.sub(lambda _: spelled(next(parts)), tree[1])


def any_record(chance):
    def some(name, *, may_lack=True):
        return chance.choice(VALUES[name][not may_lack :])

    return {
        "id": some("code", may_lack=False),
        "kind": chance.choice(["SALE", "GIFT"]),
        "paid": chance.choice([None, True, False]),
        **{name: some(name) for name in VALUES},
        "discount": some("total"),
        "placed": some("due"),
        "labels": [some("code", may_lack=False) for _ in range(chance.randrange(3))],
        "customer": chance.choice([None, {"name": "n", "age": some("count")}]),
        "lines": [
            {"quantity": some("count", may_lack=False), "price": some("total", may_lack=False)}
            for _ in range(chance.randint(1, 3))
        ],
    }


@pytest.mark.parametrize("seed", range(int(os.environ.get("PIPEPROOF_SEEDS", 3))))
def test_no_record_refutes_a_verdict_of_safe(seed):
    chance, bare = random.Random(seed), model_of(STRUCTURE)
    records, verdicts = [any_record(chance) for _ in range(150)], set()
    for _ in range(15):
        tree = grow(chance, "B", 3)
        old, new = (
            Rule("Order", name, spelled(each))
            for name, each in (("old", tree), ("new", mutated(chance, tree)))
        )
        is_safe = compare(replace(bare, rules=(old,)), replace(bare, rules=(new,))).is_safe
        verdicts.add(is_safe)
        both = replace(bare, rules=(old, new))
        for record in records if is_safe else ():
            assert reference_violations(both, record) != [("Order::old", "")], (
                old.expression,
                new.expression,
            )
    assert verdicts == {True, False}
