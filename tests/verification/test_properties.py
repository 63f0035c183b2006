"""Both engines agree on every verdict and count; a right table passes; any other fails at its step."""

import os
from random import Random

import pytest

from tests.pipelines import failed_steps, failures, plan_of, verified
from tests.verification import reference
from tests.verification.reference import Frame

SEEDS = range(int(os.environ.get("PIPEPROOF_SEEDS", 4)))


def spoiled(random, frame, is_ordered):
    rows = frame.rows
    if not rows:
        yield "an added row", Frame(frame.types, [dict.fromkeys(frame.types)])
        return
    place = random.randrange(len(rows))
    yield "a changed cell", reference.with_a_changed_cell(random, frame)
    yield "a dropped row", Frame(frame.types, rows[:place] + rows[place + 1 :])
    yield "a doubled row", Frame(frame.types, rows[: place + 1] + rows[place:])
    others = [k for k, row in enumerate(rows) if clearly_differ(row, rows[place])]
    if others and is_ordered:
        swapped, other = list(rows), random.choice(others)
        swapped[place], swapped[other] = rows[other], rows[place]
        yield "swapped rows", Frame(frame.types, swapped)


def clearly_differ(first, second):
    return any(first[name] != second[name] and not isinstance(first[name], float) for name in first)


def check(random, step, before, after, is_ordered=True):
    fields = {name: {"type": type} for name, type in before.types.items()}
    plan = plan_of([{"name": "s", **step}], {"t": {"fields": fields}})
    report = verified(plan, {"t": before.arrow(), "s": after.arrow()})
    assert failures(report) == {}, (step, before.rows, after.rows)
    for fault, wrong in spoiled(random, after, is_ordered):
        report = verified(plan, {"t": before.arrow(), "s": wrong.arrow()})
        assert failed_steps(report) == {"s"}, (fault, step, before.rows, wrong.rows)
        if fault == "swapped rows":
            assert list(failures(report)) == [("s", None, "order")], (step, before.rows, wrong.rows)


@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("transformation", reference.TRANSFORMATIONS, ids=lambda each: each.__name__)
def test_a_transformation_accepts_its_result_and_nothing_else(transformation, seed):
    random = Random(f"{transformation.__name__} {seed}")
    before = reference.random_frame(random)
    step, after = transformation(random, before)
    check(random, step, before, after)


@pytest.mark.slow
@pytest.mark.parametrize("seed", SEEDS)
@pytest.mark.parametrize("order", ["same", "any"])
def test_a_job_accepts_the_composition_of_its_parts_and_nothing_else(order, seed):
    random = Random(f"job {order} {seed}")
    before = after = reference.random_frame(random)
    parts = []
    for transformation in random.sample(reference.TRANSFORMATIONS, 3):
        if {"integer", "double"} & set(after.types.values()):
            part, after = transformation(random, after)
            parts.append(part)
    if order == "any":
        after = Frame(after.types, random.sample(after.rows, len(after.rows)))
    check(random, {"job": parts, "order": order}, before, after, order == "same")
