"""USE's recorded answers. Each case starts the real command, so this takes minutes."""

import re
import subprocess
import sys

import pytest

# USE infers the printed element type of mixed collections in hash order: see docs/differences.md.
KNOWN_DIFFERENCES = {"example-uml2mm-createstate"}


@pytest.mark.slow
@pytest.mark.parametrize(("tag", "allowed"), [("core", set()), ("extended", KNOWN_DIFFERENCES)])
def test_conformance_suite(shared, tag, allowed):
    runner = [
        sys.executable,
        shared / "use" / "conformance",
        "--tag",
        tag,
        "--min",
        "98" if allowed else "100",
    ]
    run = subprocess.run(
        [*runner, "--", sys.executable, "-m", "pipeproof", "use"], capture_output=True, text=True
    )

    assert set(re.findall(r"^FAIL (\S+)", run.stdout, re.MULTILINE)) <= allowed, run.stdout
    assert run.returncode == 0, run.stdout + run.stderr
