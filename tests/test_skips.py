import subprocess
import sys
from pathlib import Path

CASES = """
import pytest
def test_without_a_judge(): pytest.skip("no broker")
@pytest.mark.skipif(True, reason="no browser")
def test_marked(): pass
def test_without_use(): pytest.skip("USE_COMMAND is not set")
def test_that_runs(): assert True
"""


def test_a_skip_fails_unless_it_has_an_excuse(tmp_path):
    (tmp_path / "test_cases.py").write_text(CASES)
    (tmp_path / "test_module.py").write_text("import pytest\npytest.importorskip('no_such_module')")
    (tmp_path / "skips.py").write_text(Path(__file__).with_name("skips.py").read_text())
    (tmp_path / "conftest.py").write_text(
        "from skips import NoSkips\ndef pytest_configure(config): config.pluginmanager.register(NoSkips())"
    )

    command = [sys.executable, "-m", "pytest", "-q", "--continue-on-collection-errors"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)

    assert "1 failed, 1 passed, 1 skipped, 2 errors" in done.stdout
