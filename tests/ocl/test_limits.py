"""Input that is too deep is refused with a place, and input just within the limit works."""

import pytest

from pipeproof.errors import PipeproofError, Position
from pipeproof.ocl.checker import compile_expression
from pipeproof.ocl.instances import InstanceWorld
from pipeproof.ocl.interpreter import Interpreter
from pipeproof.ocl.model import Model
from pipeproof.ocl.values import format_result

SHAPES = {
    "parentheses": lambda n: "(" * n + "1" + ")" * n,
    "operators": lambda n: "1" + " * 1" * n,
    "signs": lambda n: "+" * n + "1",
    "calls": lambda n: "1" + ".abs()" * n,
    "lets": lambda n: "let x = 1 in " * n + "x",
    "ifs": lambda n: "if true then " * n + "1" + " else 2 endif" * n,
    "iterators": lambda n: "Set{1}->any(x | " * n + "1" + " = 1)" * n,
    "literals": lambda n: "Sequence{" * n + "1" + "}" * n + "->size()",
}


def result(text):
    world = InstanceWorld()
    expression = compile_expression(text, Position("deep.ocl"), Model("M"), {})
    return format_result(Interpreter(world).evaluate(expression, {}), world)


@pytest.mark.parametrize("shape", SHAPES)
def test_deep_nesting_works(shape):
    assert result(SHAPES[shape](150)) == "1 : Integer"


@pytest.mark.parametrize("shape", SHAPES)
def test_deeper_nesting_is_refused(shape):
    with pytest.raises(PipeproofError, match=r"deep.ocl:1:\d+: error: .* more than 1,000 levels"):
        result(SHAPES[shape](1_500))


@pytest.mark.parametrize("wrapper", ["Set{v}", "Sequence{v}", "Tuple{a = v}"])
def test_a_value_cannot_be_nested_without_end(wrapper):
    with pytest.raises(PipeproofError, match="more than 1,000 levels"):
        result(f"Sequence{{1..100000}}->iterate(i; v : OclAny = 1 | {wrapper})")
