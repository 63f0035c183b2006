import pandas as pd
import pytest

from pipeproof.cli.lineage_options import bytes_in
from pipeproof.errors import PipeproofError
from pipeproof.lineage.tracing.recording import CAP


def versions(trace, name):
    return [trace.table(frame.id) for frame in trace.graph.frames if frame.variable == name]


@pytest.mark.parametrize(
    "write",
    [
        "df['a'].array[0] = -1",
        "cells = df['a'].array\nother = df.dropna()\ncells[:1] = -1",
        "np.asarray(df['a'].array)[0] = -1",
        "cells = df['a'].values\ncells.flags.writeable = True\ncells[0] = -1",
        "cells = df['a'].to_numpy()\ncells.setflags(write=True)\ncells[0] = -1",
        "df = df.astype({'a': 'Int64'})\ndf['a'].values[0] = -1",
        "df.loc[0, 'a'] = -1",
    ],
)
def test_a_write_makes_a_version_and_leaves_the_earlier_ones(follow, write):
    trace = follow(write)
    *earlier, last = versions(trace, "df")
    assert trace.variables["df"].a[0] == last.a[0] == -1
    assert earlier
    assert all(table.a[0] > 0 for table in earlier)


def test_an_array_that_a_frame_was_made_of(follow):
    trace = follow(
        "cells = np.ones((2, 2))\nmade = pd.DataFrame(cells, copy=False)\nnp.negative(cells, out=cells)"
    )
    assert versions(trace, "made")[0].sum().sum() == 4


def test_a_write_through_an_array_reaches_the_lineage(follow):
    trace = follow("df['c'].array[:] = df.a")
    origins = {
        name: {origin.column for origin in lineage.origins} for name, lineage in trace.latest("df").columns
    }
    assert (origins["c"], origins["b"]) == ({"a", "c"}, {"b"})


def test_a_loop_over_cells_is_capped(follow):
    trace = follow(
        "for i in range(300):\n    df.loc[i, 'z'] = df.loc[i, 'a'] * 2\nlast = df.dropna(subset='z')"
    )
    writes = [each for each in trace.graph.operations if each.in_place]
    assert [each.repeats > 1 for each in writes] == [False] * CAP + [True]
    assert len(trace.graph.operations) < 4 * CAP
    assert list(trace.table(writes[-1].outputs[0]).z) == list(trace.variables["df"].a * 2)
    assert {origin.column for origin in trace.latest("last").columns[-1].lineage.origins} == {"a"}


def test_lineage_stays_right_beyond_the_cap(follow):
    trace = follow("out = df[:0]\nfor i in range(0, 240, 2):\n    out = pd.concat([df[i:i + 1], out])")
    assert list(trace.pairs(trace.latest("out").id, "people.csv")[1]) == list(trace.variables["out"].n)


def test_a_helper_that_has_cooled_down_still_sees_a_frame(follow):
    trace = follow("def twice(x):\n    return x * 2\nfor i in range(500):\n    twice(i)\nout = twice(df.a)")
    assert {origin.column for origin in trace.latest("out").lineage.origins} == {"a"}


@pytest.mark.parametrize(("budget", "written"), [(0, range(6, 7)), (80_000, range(3, 6)), (2**30, range(1))])
def test_the_budget_decides_when_tables_are_written(follow, budget, written):
    code = "for n in range(4):\n    df['a'] = n\nimport glob\nfiles = glob.glob('run/trace/frames/*')"
    trace = follow(code, budget=budget)
    assert len(trace.variables["files"]) in written
    assert [table.a.iloc[-1] for table in versions(trace, "df")[1:]] == [0, 1, 2, 3]


def test_no_table_is_kept_alive(follow):
    trace = follow(
        "import weakref\npart = df.dropna()\nwatch = weakref.ref(part)\npart.a.sum()\ndel part\nout = watch()"
    )
    assert trace.variables["out"] is None


ODD = """\
odd = pd.DataFrame({
    'mixed': [1, 'x', None], 'lists': [[1], {}, (2,)], 'bins': pd.cut([1, 2, 9], 2), 'huge': [2**70, 1, 2],
    'when': pd.period_range('2020', periods=3, freq='M'), 7: [1j, 2, 3], 'Mixed': np.ones(3, 'float16'),
}, index=pd.Index([5, 6, 7], name='key'))
odd = pd.concat([odd, odd[['mixed']]], axis=1)"""


@pytest.mark.parametrize("has_pyarrow", [True, False])
def test_any_frame_can_be_saved(follow, monkeypatch, has_pyarrow):
    if not has_pyarrow:
        monkeypatch.setattr("pipeproof.lineage.parquet.find_spec", lambda name: None)
    trace = follow(
        ODD.replace(", 'Mixed'", ", 'half'" if not has_pyarrow else ", 'Mixed'") + "\nout = df[::-1]"
    )
    table = versions(trace, "odd")[-1]
    assert list(table.columns[[0, 1, 6, 8]]) == ["key", "mixed", "7", "mixed'"]
    assert [None if pd.isna(cell) else cell for cell in table["mixed"]] == ["1", "x", None]
    assert list(trace.backward(trace.latest("out").id, [0]).by_source["people.csv"]) == [299]


def test_the_budget_is_a_size():
    sizes = ["0B", "500MB", "1.5 gb", "2GiB"]
    assert list(map(bytes_in, sizes)) == [0, 500_000_000, 1_500_000_000, 2**31]
    for size in ("500", "-1MB", "lots"):
        with pytest.raises(PipeproofError, match="is no memory limit"):
            bytes_in(size)
