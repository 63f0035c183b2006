"""A traced script, in its own process, beside the same script run by Python."""

import json
import os
import signal
import subprocess
import sys
import textwrap

import pytest

from pipeproof.lineage.trace import read_trace

TRACE = [sys.executable, "-m", "pipeproof", "trace"]
START = "import pandas as pd\ndf = pd.DataFrame({'a': [1, None, 3], 'b': list('xyz')})\n"


def write(folder, code, name="script.py"):
    (folder / name).write_text(textwrap.dedent(code), encoding="utf-8")


def outcome(folder, *command, input=None):
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, input=input, timeout=300)
    own = [line for line in done.stderr.splitlines() if not line.startswith("note: ")]
    return done.returncode, done.stdout, own


UNCHANGED = {
    "surroundings": """
        '''Its own.'''
        import atexit, os, sys
        atexit.register(print, 'last')
        print(sys.argv, sys.path[0], __file__, __name__, __doc__, __spec__, sorted(globals()), input())
        print('numpy' in sys.modules, 1 is 1)
        sys.exit('it ends')
        """,
    "exit code": "import sys\nsys.exit(7)",
    "warnings and a traceback": START
    + textwrap.dedent("""
        import warnings
        import helper
        df['a'].fillna(0, inplace=True)
        df['a'][0] = 5
        df['a'].loc[0] = 5
        for _ in range(3):
            helper.old(df)
        limit = 2
        print(df.query('a > @limit'))
        try:
            df['nothing']
        except KeyError as error:
            (df.dropna()
                .pipe(helper.broken))
        """),
}
HELPER = """
    import warnings
    def old(df):
        warnings.warn('old', stacklevel=2)
    def broken(df):
        return df.a.sum() + df.b[0] * 2
    """


@pytest.mark.slow
@pytest.mark.parametrize("name", UNCHANGED)
def test_the_script_behaves_as_it_does_alone(tmp_path, name):
    write(tmp_path, UNCHANGED[name])
    write(tmp_path, HELPER, "helper.py")
    plain = outcome(tmp_path, sys.executable, "script.py", "--size", "3", input="typed\n")
    traced = outcome(tmp_path, *TRACE, "script.py", "-o", "run", "--", "--size", "3", input="typed\n")
    assert traced == plain
    trace = read_trace(tmp_path / "run")
    assert (trace.status, trace.exit_code, trace.run["arguments"]) == ("failed", plain[0], ["--size", "3"])
    if name.startswith("warnings"):
        assert [each.file for each in trace.graph.operations if each.code == "df.a.sum()"] == ["helper.py"]
        assert len(trace.table(trace.graph.sources[0].frame)) == 3


@pytest.mark.slow
@pytest.mark.skipif(os.name == "nt", reason="needs signals")
@pytest.mark.parametrize(
    ("number", "whole_group"), [(signal.SIGINT, False), (signal.SIGTERM, False), (signal.SIGKILL, True)]
)
def test_an_interrupted_script_leaves_a_trace(tmp_path, number, whole_group):
    write(tmp_path, START + "import time\nkept = df.dropna()\nprint('ready', flush=True)\ntime.sleep(300)\n")
    options = {
        "cwd": tmp_path,
        "stdout": subprocess.PIPE,
        "stderr": subprocess.DEVNULL,
        "start_new_session": True,
    }
    default = "import signal, sys, os; signal.signal(2, signal.default_int_handler); os.execv(sys.argv[1], sys.argv[1:])"
    with subprocess.Popen(
        [sys.executable, "-c", default, *TRACE, "script.py", "-o", "run"], **options
    ) as process:
        assert process.stdout.readline() == b"ready\n"
        (os.killpg if whole_group else os.kill)(process.pid, number)
        assert process.wait(120) == (-number if whole_group else 128 + number)
    trace = read_trace(tmp_path / "run")
    kept = next(frame for frame in trace.graph.frames if frame.variable == "kept")
    assert trace.status == "interrupted"
    assert [list(rows) for rows in trace.backward(kept.id).by_source.values()] == [[0, 2]]
    assert whole_group or list(trace.table(kept.id).b) == ["x", "z"]


@pytest.mark.slow
def test_a_notebook(tmp_path):
    cells = [
        "%matplotlib inline\n!pip install nothing\nimport pandas as pd",
        "%%time\ndf = pd.read_csv('in.csv')\nodd = (df.a\n  % 2)",
        "%%bash\nrm in.csv",
        "%time kept = df[odd == 1]\ndisplay(len(kept))\ndf.head?",
        "kept.nothing",
    ]
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    (tmp_path / "book").mkdir()
    write(
        tmp_path, json.dumps({"cells": [{"cell_type": "markdown", "source": "# Hi"}, *code]}), "book/n.ipynb"
    )
    write(tmp_path, "a\n1\n2\n3\n", "book/in.csv")
    exit_code, output, errors = outcome(tmp_path, *TRACE, "book/n.ipynb", "-o", "run", "--no-tables")
    assert (exit_code, output) == (1, "2\n")
    assert "    kept.nothing" in errors
    graph = read_trace(tmp_path / "run").graph
    made = graph.operations[next(frame for frame in graph.frames if frame.variable == "kept").operation]
    assert (made.cell, made.line) == (4, 10)
    assert not (tmp_path / "run/trace/frames").exists()


@pytest.mark.slow
def test_functions_run_in_other_processes(tmp_path):
    pytest.importorskip("joblib")
    write(
        tmp_path,
        """
        import joblib, multiprocessing, numpy as np
        def twice(x):
            return np.array([x]).sum() * 2
        if __name__ == '__main__':
            print(sum(joblib.Parallel(n_jobs=2)(joblib.delayed(twice)(x) for x in range(3))))
            with multiprocessing.get_context('spawn').Pool(1) as pool:
                print(sum(pool.map(twice, range(3))))
        """,
    )
    assert outcome(tmp_path, *TRACE, "script.py", "-o", "run", "--no-tables")[:2] == (0, "6\n6\n")


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("absent.py", None, "absent.py: error: cannot read the file"),
        ("old.py", "x = 1\nprint 'hi'\n", "old.py:2:1: error: this is not Python 3"),
        ("cut.ipynb", '{"cells": [', "cut.ipynb:1:12: error: this notebook is not JSON"),
        ("other.ipynb", "[1]", "this is not a notebook"),
    ],
)
def test_what_cannot_be_run(cli, tmp_path, name, text, message):
    if text:
        write(tmp_path, text, name)
    result = cli("trace", tmp_path / name, "-o", tmp_path / "run")
    assert (result.exit_code, (tmp_path / "run").exists()) == (2, False)
    assert message in result.output


@pytest.mark.parametrize("name", ["pipeline.yaml", "run.json", "trace"])
def test_a_users_file_is_not_replaced(cli, tmp_path, name):
    write(tmp_path, "print('ran')")
    write(tmp_path, "{}", name)
    result = cli("trace", tmp_path / "script.py", "-o", tmp_path)
    assert (result.exit_code, (tmp_path / name).read_text()) == (2, "{}")
    assert "no trace wrote it" in result.output
