import os
import shutil
from pathlib import Path

import pytest
from click.testing import CliRunner

from pipeproof import demos
from pipeproof.cli import main
from tests.postgres import server
from tests.skips import NoSkips

pytest.register_assert_rewrite("tests.pipelines")

SHARED = Path(__file__).resolve().parents[2] / "shared"


def pytest_configure(config):
    # The tests use every core already, and idle OpenMP threads spin.
    os.environ.setdefault("OMP_NUM_THREADS", "1")
    if os.environ.get("PIPEPROOF_NO_SKIPS"):
        config.pluginmanager.register(NoSkips())


def pytest_collection_modifyitems(config, items):
    if not os.environ.get("PIPEPROOF_EXHAUSTIVE"):
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("exhaustive")])
        items[:] = [item for item in items if not item.get_closest_marker("exhaustive")]


@pytest.fixture(scope="session")
def shared():
    if not SHARED.is_dir():
        pytest.skip("the reference data in ../shared is absent")
    return SHARED


@pytest.fixture(scope="session")
def demo(tmp_path_factory):
    """The demo, with the run of its faulty script. Tests must not change it."""
    folder = tmp_path_factory.mktemp("demo") / "bikes"
    demos.write(demos.DEFAULT, folder)
    demos.run_script(folder)
    return folder


@pytest.fixture
def cli():
    """Runs the command in this process. A traceback fails the test."""

    def run(*arguments, input=None):
        return CliRunner().invoke(main, list(map(str, arguments)), input=input, catch_exceptions=False)

    return run


@pytest.fixture(scope="module")
def browser():
    """Not for the whole session: Playwright keeps an event loop running, and other tests start their own."""
    playwright = pytest.importorskip(
        "playwright.sync_api", reason="Playwright, which drives Chromium, is absent"
    )
    program = shutil.which("chromium") or shutil.which("chromium-browser") or shutil.which("google-chrome")
    if not program:
        pytest.skip("Chromium is not on the PATH")
    flags = [
        "--disable-gpu",
        "--disable-quic",
        "--disable-background-networking",
        "--disable-component-update",
    ]
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=flags)


@pytest.fixture(scope="session")
def postgres():
    """The URL of a server that tests share, so each works in a database or in tables of its own."""
    with server(wal_level="logical") as url:
        yield url
