"""The compiler against the interpreter, on expressions that users write and on random ones."""

import datetime
import math
import os
from random import Random

import pyarrow as pa
import pytest

from pipeproof.execution.evaluation import Tables
from pipeproof.metamodel.outline import Scalar
from pipeproof.ocl.values import Collection, TupleValue
from pipeproof.tables.database import Database
from pipeproof.tables.sources import open_source

TABLES = {
    "t": pa.table({
        "i": [3, None, -7, 0, 3, 2**53 + 1, 12],
        "x": [0.5, -2.5, None, 0.0, 3.0, 2.0**53, math.inf],
        "s": ["a b", "", None, "Größe", "it's", " 12 ", "-3"],
        "b": [True, False, None, True, None, False, True],
        "d": [datetime.date(2024, 2, day) for day in (29, 1, 1, 11)] + [None] * 2 + [datetime.date(1969, 12, 31)],
        "m": [datetime.datetime(2024, 3, 31, hour, 30, 5, 120000 * hour) for hour in range(6)] + [None],
        "w": ["04/02/2021", "31/02/2021", "4/2/2021", " 04/02/2021", "2021-02-04", "10:05", "2021-02-04 23:59:01.5"],
    }),
    "u": pa.table({"i": [3, 3, None, 5], "v": [1.0, 2.0, 4.0, None]}),
    "none": pa.table({"i": pa.array([], pa.int64())}),
}  # fmt: skip

WRITTEN = """
t->select(r | r.i > 0)->collect(r | r.s)
t->collect(r | r.i = r.x)
t->collect(r | r.i < r.x or r.b)
t->collect(r | r.b implies r.i > 0)
t->collect(r | if r.b then r.i else r.x endif)
t->collect(r | r.x - r.x >= 0)
t->collect(r | r.i div 2 + r.i.mod(-2))
t->collect(r | r.i / r.x)
t->collect(r | r.x.round())
t->collect(r | r.x.toText())
t->collect(r | r.s.toReal())
t->collect(r | r.s.trim().toInteger())
t->collect(r | r.s.toUpper() + r.s.substring(2, 3))
t->collect(r | r.s.matches('[a-z ]+') xor r.b)
t->collect(r | r.s.replaceAll('([a-z])', '<$1>'))
t->collect(r | r.w.split('/')->last())
t.i->sum()
t.i->excluding(null)->sum()
t.s->excluding(null)->max()
t.s->excluding(null)->joinWith(', ')
t.i->asSet()
t.i->asOrderedSet()
t.i->count(3)
t->isUnique(r | r.i)
t->sortedBy(r | r.s)->collect(r | r.i)
t->sortedBy(r | r.d)->at(3).i
t->subSequence(2, 4).x
t->any(r | r.i = 3).s
t->last()
t->one(r | r.i = 0)
t->collect(r | u->select(q | q.i = r.i)->size())
t->collect(r | u->select(q | q.i = r.i).v->sum())
t->collect(r | u->exists(q | q.v > r.x))
t->collect(r | u->select(q | q.i = r.i)->collect(q | Tuple{a = r.s, b = q.v}))
t->forAll(a, b | a.i = b.i implies a.s = b.s)
t.i->includesAll(u.i)
t.i->union(u.i)
t.i->asSet() - u.i->asSet()
none->forAll(r | false) and none.i->sum() = 0 and none.i->max() = null
t->collect(r | none->exists(q | q.i < r.i))
t->collect(r | r.d.year() * 100 + r.d.dayOfYear() + r.d.dayOfWeek())
t->collect(r | r.d.plusDays(r.i.min(400)))
t->collect(r | r.d.daysUntil(r.m))
t->collect(r | r.m.secondsUntil('2024-04-01'))
t->collect(r | r.m > '2024-03-31T02:30:05.24')
t->collect(r | r.m.inZone('Europe/Madrid'))
t->collect(r | r.m.formatTime('%d %b %Y, %I:%M %p'))
t->collect(r | r.m.toTime())
t->collect(r | r.w.toDate('%d/%m/%Y'))
t->collect(r | r.w.toDateTime())
t->collect(r | r.w.hour())
""".strip().splitlines()

FORMS = {
    "I": ["r.i", "2", "(I + I)", "(I * 3)", "(I div I)", "I.mod(I)", "I.abs()", "R.floor()", "S.size()", "I.max(I)",
          "(if B then I else I endif)", "t->select(q | q.i = I)->size()", "S.indexOf(S)", "S.toInteger()"],
    "R": ["r.x", "0.5", "(R - R)", "(R * I)", "(I / R)", "R.min(R)", "R.sqrt()", "S.toReal()", "(-R)",
          "u->select(q | q.i = I).v->max()", "(if B then R else 1.5 endif)"],
    "S": ["r.s", "'a'", "(S + S)", "S.toLower()", "S.trim()", "I.toString()", "S.at(I.min(9).max(-9))", "r.d"],
    "B": ["r.b", "(I < R)", "(R >= R)", "(R = I)", "(S < S)", "(S = S)", "(B and B)", "(B or B)", "(not B)",
          "(B implies B)", "R.isUndefined()", "Set{I, 3}->includes(I)", "u->forAll(q | q.v < R)"],
}  # fmt: skip


def random_expression(random, kind, depth):
    form = random.choice(FORMS[kind] if depth > 0 else FORMS[kind][:2])
    marks = [part in FORMS and not form[place + 1 : place + 2].islower() for place, part in enumerate(form)]
    return "".join(
        random_expression(random, part, depth - 1) if is_mark else part
        for part, is_mark in zip(form, marks, strict=True)
    )


def plain(value):
    if isinstance(value, Collection):
        items = list(map(plain, value.items))
        return items if value.kind.is_ordered else sorted(items, key=repr)
    if isinstance(value, TupleValue):
        return {name: plain(part) for name, part in value.parts.items()}
    return "NaN" if value != value else (value, "Boolean") if isinstance(value, bool) else value


@pytest.fixture(scope="module")
def engines():
    with Database() as database:
        sources = {name: open_source(database, table) for name, table in TABLES.items()}
        yield [Tables(database, sources, engine) for engine in ("duckdb", "interpreter")]


def both(engines, text):
    compiled, interpreted = (plain(each.evaluate(Scalar(text))) for each in engines)
    reasons = list(engines[0].engine.interpreted.values())
    engines[0].engine.interpreted.clear()
    return compiled, interpreted, reasons


@pytest.mark.parametrize("text", WRITTEN)
def test_it_compiles_and_means_the_same(engines, text):
    compiled, interpreted, reasons = both(engines, text)

    assert reasons == []
    if " else r.x" in text:  # in SQL a column has one type, so there an integer among reals is a real
        interpreted = [cell if cell is None else float(cell) for cell in interpreted]
    assert compiled == interpreted


@pytest.mark.parametrize("seed", range(int(os.environ.get("PIPEPROOF_SEEDS", 4))))
def test_random_expressions_mean_the_same(engines, seed):
    random = Random(seed)
    for _ in range(25):
        text = f"t->collect(r | {random_expression(random, random.choice('IRSB'), 3)})"
        compiled, interpreted, _ = both(engines, text)
        assert compiled == interpreted, text


def test_what_has_no_sql_form_is_interpreted_and_says_so(engines):
    compiled, interpreted, reasons = both(
        engines, "u->iterate(r; text : String = '' | text + r.i.toString())"
    )

    assert (compiled, reasons) == (interpreted, ["iterate over rows has no SQL form"])
