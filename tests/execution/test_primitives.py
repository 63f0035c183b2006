"""Each operation that reaches data has an OCL body, a SQL form and a quick form. All three must agree."""

import datetime
from random import Random

import pyarrow as pa
import pytest

from pipeproof.execution.chain import Chain
from pipeproof.execution.engines import ENGINES, ask
from pipeproof.execution.objects import World
from pipeproof.execution.run_tables import RunTables
from pipeproof.ocl.instances import Instance
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.tables.database import Database
from pipeproof.transforms.contracts import PRIMITIVES
from pipeproof.transforms.schema import Tolerance
from tests.pipelines import plan_of

POOLS = {
    "i": [1, 2, 2, -5, 2**53 + 1],
    "x": [0.5, 2.0, -1e-7],
    "s": ["a", "B", "", "é"],
    "b": [True, False],
    "d": [datetime.date(2024, 1, 31), datetime.date(999, 2, 1)],
}
CALLS = [
    *(f"input.getDataField('{name}').{call}(i)" for name in POOLS for call in ("value", "rank")),
    "previousDonor(i)",
    "nextDonor(i)",
    "input.javaPlace(i, 1678807467440)",
    "input.javaPlace(i, -3)",
]


def with_data_objects(world, view, frame):
    """What only the OCL bodies read."""
    for name in view.schema.names:
        texts = [None if cell is None else str(cell) for cell in frame[name].to_pylist()]
        cells = [{"index": index, "value": text} for index, text in enumerate(texts, 1) if text is not None]
        data = [Instance(world.contracts.model.classes["Data"], "cell", slots) for slots in cells]
        world.table(view).find(name).slots["data"] = data


@pytest.mark.parametrize("seed", range(3))
def test_the_body_and_both_engines_agree(seed):
    random = Random(seed)
    frame = pa.table({name: [pool[0], *random.choices([*pool, None], k=8)] for name, pool in POOLS.items()})
    order = [{"field": "s", "descending": True}, "d"] if seed else []
    step = {
        "name": "s",
        "impute": {"field": "x", "using": "previous", "groupBy": ["b"] * (seed % 2), "orderBy": order},
    }
    plan = plan_of([step])
    with Database() as database:
        view = RunTables(plan, database, given={"t": frame}).load_input(plan.inputs["t"]).view
        world = World(plan.contracts, {"t": view}, Tolerance())
        engines = [make(world, database) for make in ENGINES.values()]
        chain = Chain(plan.steps[0], engines[0])
        [link] = chain.unfold(view)
        with_data_objects(world, link.input, frame)
        for call in CALLS:
            question = ask(chain.contract(link), f"input.indices()->collect(i | {call})")
            by_body = Interpreter(world).evaluate(question.node, question.scope)
            assert [engine.value(question) for engine in engines] == [by_body, by_body], call
        assert engines[0].interpreted == {}


def test_every_primitive_is_covered():
    assert [
        name for name in PRIMITIVES if name != "indices" and not any(f"{name}(" in call for call in CALLS)
    ] == []
