"""Rewritten code must compute what the original does."""

import doctest
import importlib.util
import sys
import sysconfig
import textwrap
import types
import unittest
from pathlib import Path

import pytest

from pipeproof.lineage.scripts import read_script
from pipeproof.lineage.tracing.child import compiled
from pipeproof.lineage.tracing.watching import Watcher

CASES = {
    "order": """
        log = []
        def seen(x):
            log.append(x)
            return x
        d = {1: [0, 0]}
        seen(d)[seen(1)][seen(0)] += seen(5)
        i, d[1][i] = seen(1), seen(7)
        a = b = seen(seen(2) ** seen(3), **seen({}))
        del d[seen(1)][0:1]
        out = str(log), d, a, b
        """,
    "scopes": """
        class Base:
            def name(self):
                return 'base'
        class Child(Base):
            size = 2
            doubled = [n * 2 for n in range(size)]
            def name(self):
                '''Its text.'''
                self.__own = [last := n + 1 for n in self.doubled]
                return super().name(), self.__own, last, sorted(locals())
        out = Child().name(), Child.name.__doc__, sorted(vars(Child))
        """,
    "generators": """
        import types
        @types.coroutine
        def pause(k):
            return k + (yield)
        def echo():
            got = [abs((yield 1)) + (yield 2)]
            yield got
        async def slow(n):
            return sum([await pause(k) for k in range(n)])
        each, task = echo(), slow(4)
        try:
            for given in (None, 1, 2, 3, 4):
                task.send(given)
        except StopIteration as stop:
            total = stop.value
        out = next(each), each.send(-3), each.send(4), total
        """,
    "a long loop": "out = 0\nfor n in range(20000):\n    out += (lambda k: k % 7)(n) if n % 3 else -1",
    "a long expression": "x = 1\nout = " + " + ".join(["x"] * 400),
    "errors": """
        out = []
        for code in (lambda: None(), lambda: {}['k'], lambda: 'a' + 1, lambda: len(1, 2), lambda: [].size):
            try:
                code()
            except Exception as error:
                out.append(repr(error))
        """,
}


@pytest.mark.filterwarnings("ignore::SyntaxWarning")
@pytest.mark.parametrize("name", CASES)
def test_it_computes_the_same(traced, name):
    plain = {"__name__": "__main__"}
    exec(textwrap.dedent(CASES[name]), plain)
    trace = traced(CASES[name])
    assert (trace.variables["out"], trace.variables.keys()) == (plain["out"], plain.keys())


# Every Python has modules with doctests. Debian's keeps the tests of the language in a package of their own.
MODULES = ["difflib", "statistics", "pickletools"] + [
    f"test.test_{name}"
    for name in ("grammar", "augassign", "named_expressions", "positional_only_arg", "with")
    if Path(sysconfig.get_path("stdlib"), "test", f"test_{name}.py").is_file()
]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("name", MODULES)
def test_pythons_own_tests_pass(name, monkeypatch):
    spec = importlib.util.find_spec(name)
    script = read_script(Path(spec.origin))
    results = []
    for code in (
        compile(script.text, spec.origin, "exec"),
        compiled(script, spec.origin, None, Watcher(lambda _: None)),
    ):
        module = types.ModuleType(spec.name)
        monkeypatch.setitem(sys.modules, spec.name, module)
        exec(code, vars(module))
        suite = unittest.defaultTestLoader.loadTestsFromModule(module)
        if not name.startswith("test."):
            suite = doctest.DocTestSuite(module)
        result = suite.run(unittest.TestResult())
        results.append((result.testsRun, [str(case) for case, _ in result.errors + result.failures]))
    assert results[1] == results[0]
    assert results[0][0] > len(results[0][1])
