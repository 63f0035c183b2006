import numpy as np
import pandas as pd
import pytest

START = """\
import numpy as np
import pandas as pd
df = pd.read_csv("people.csv")
towns = pd.read_csv("towns.csv")
"""


def _people(size):
    draw = np.random.default_rng(7)
    return pd.DataFrame(
        {
            "n": range(size),
            "a": draw.integers(1, 90, size),
            "b": np.where(draw.random(size) < 0.2, np.nan, draw.normal(50, 9, size).round(2)),
            "c": draw.normal(5, 1, size).round(3),
            "town": draw.choice(["Ayr", "Bath", "Cork"], size),
            "text": [f"word{draw.integers(9)} word{draw.integers(9)}" for _ in range(size)],
            "y": (draw.random(size) < 0.3).astype(int),
        }
    )


@pytest.fixture(scope="session")
def files():
    """`n` and `t` hold the numbers of their rows."""
    return {
        "people.csv": _people(300).to_csv(index=False),
        "towns.csv": "t,town,size\n0,Bath,9\n1,Ayr,5\n2,Deal,3\n",
    }


@pytest.fixture
def follow(traced, files):
    """Traces code that has `df` and `towns` at hand. The tracer itself must not have stumbled."""

    def run(code, **options):
        trace = traced(START + code + "\n", files, **options)
        assert not trace.notes, (trace.folder / "trace/graph.jsonl").read_text().split('"details":')[1][:3000]
        trace.latest = lambda name: [frame for frame in trace.graph.frames if frame.variable == name][-1]
        return trace

    return run
