"""Row expressions as pandas, held to the interpreter."""

import pytest

from pipeproof.errors import PipeproofError
from pipeproof.execution.run_tables import RunTables
from pipeproof.generators.pandas import column_printer
from pipeproof.generators.pandas.runner import Runner
from pipeproof.tables.database import Database
from pipeproof.verification.text_report import render_text
from tests.generators.random_pipelines import FORMS, POOLS
from tests.pipelines import plan_of, table, verified

FIRST = {type: [*pools[-1], *pools[0], *[None] * 20][:14] for type, pools in POOLS.items()}
FIRST["string"] = ["a", "ß İ", "12", " 2.5", "01/02/2024", "2024-01-02T10:00:00", "a b,c", "", *[None] * 6]
TABLES = {
    "t": table(**FIRST, **{f"{type}2": (cells[3::-1] * 3) + cells[-2:] for type, cells in FIRST.items()}),
    "other": table(integer=[1, 2, 2, None], price=[1.5, 2.5, None, 4.0]),
}
FURTHER = [
    *("other->any(o | o.integer = integer).price", "other->select(o | o.integer = integer).price->sum()"),
    *(
        "other->forAll(a, b | a.integer <> b.integer or a = b) or boolean",
        "other->one(integer = self.integer)",
    ),
    *("other->sortedBy(price)->last().price + double", "other.integer->asSet()->including(integer)->size()"),
    *("other->iterate(o; n : Integer = integer2.sign() | n + 1)", "other->isUnique(o | o.integer = integer)"),
    *(
        "let x = integer in let y = x + 1, x = 5 in string.at(y - x + 4)",
        "Sequence{1..integer.mod(4)}->size()",
    ),
    *("if integer > 1 then 1 else double endif", "if boolean then date else '2020-01-01' endif", "null"),
    *("date.formatTime('%Y') + time", "time.hour()", "time < '12:00:00'", "double.toString()", "1 + 2"),
    *(
        r"string.matches('\\d+')",
        "string.replace('', 'x')",
        "2.pow(double)",
        "-(-2) * integer",
    ),
    *("integer.min(0.5)", "integer.max(integer2)", "double.exp()", "double.toText()", "(integer + 1) * 2"),
    *("integer - (integer2 - 1)", "not (integer > 1)", "(integer > 1) = boolean", "date.dayOfYear()"),
    *("Set{'a', null}->includes(string)", "'2024-01-01'.daysUntil(date)", "string.toTime()", "double.ceil()"),
]


def filled(form):
    for type in POOLS:
        form = form.replace(f"<{type}>", type, 1).replace(f"<{type}>", f"{type}2")
    return form.replace("= <other>", "= self.integer").replace("<other>", "integer")


def derived(expressions):
    job = [{"derive": {"derived": f"e{n}", "expression": text}} for n, text in enumerate(expressions)]
    plan = plan_of([{"name": "s", "job": job}], inputs=list(TABLES))
    with Database() as database:
        runner = Runner(RunTables(plan, database, None, TABLES), pytest.fail, keeps_empty_text=True)
        runner.run(plan.steps[0])
    return plan, runner.frames["s"]


@pytest.mark.slow
@pytest.mark.parametrize("is_vectorised", [True, False])
def test_each_operation_agrees_with_the_interpreter(monkeypatch, is_vectorised):
    if not is_vectorised:
        monkeypatch.setattr(column_printer.ColumnPrinter, "forms", {})
    plan, frame = derived([*(filled(form) for forms in FORMS.values() for form in forms), *FURTHER])
    report = verified(plan, {**TABLES, "s": frame}, ["interpreter"])
    assert not report.failures, render_text(report)
    assert report.steps[0].is_checked


@pytest.mark.slow
@pytest.mark.parametrize("is_vectorised", [True, False])
def test_a_long_chain_of_rules_is_written_flat(monkeypatch, is_vectorised):
    if not is_vectorised:
        monkeypatch.setattr(column_printer.ColumnPrinter, "_choice", refuse)
    rules = "".join(f"if integer < {n} then {n} else " for n in range(-100, 120)) + "0" + " endif" * 220
    plan, frame = derived([rules])

    assert verified(plan, {**TABLES, "s": frame}).passed


def refuse(printer, node):
    raise column_printer.Untranslatable(node, printer.language)


def test_what_has_no_form_is_refused_at_its_place():
    with pytest.raises(PipeproofError, match="'closure' cannot be written in Python") as caught:
        derived(["Set{integer}->closure(n | n.mod(2))->size()"])
    assert caught.value.position.line
