import json
import shlex
import subprocess
import sys
from pathlib import Path

import pytest

from pipeproof import demos


@pytest.mark.slow
def test_the_demo_and_its_advice(cli, monkeypatch):
    result = cli("demo", "monitor", "-o", "d")
    assert (result.exit_code, "It reported 20: 0 missed, 0 false or repeated." in result.stdout) == (0, True)
    assert "FAILED: 2 violations in 6 changes. Passed over: 1 malformed event." in result.stdout
    monkeypatch.chdir("d")
    outcomes = []
    for line in demos.advice(Path()).splitlines():
        program, *arguments = shlex.split(line) if line.startswith("  ") else [None]
        if program == "python":
            seeded = json.loads(subprocess.check_output([sys.executable, *arguments]))
        elif program:
            outcomes.append(cli(*arguments))
    assert [each.exit_code for each in outcomes] == [1, 0, 0, 1, 0]
    assert f"FAILED: {sum(name != 'counted' for _, _, name in seeded)} violations" in outcomes[3].stdout
