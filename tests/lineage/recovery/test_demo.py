import pytest

from pipeproof.cli.tours import provenance


@pytest.mark.slow
def test_the_demo_shows_the_four_applications(cli, tmp_path):
    pytest.importorskip("sklearn")
    result = cli("demo", "provenance", "-o", tmp_path / "demo")
    assert result.exit_code == 0
    for shown in (
        "pii, line",
        "fitted-before-split",
        "SAME: 1 model",
        "DIFFERENT: 1 model",
        "POISONOUS: west.",
    ):
        assert shown in result.stdout


def test_without_scikit_learn_it_says_what_to_install(cli, tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "find_spec", lambda name: None)
    result = cli("demo", "provenance", "-o", tmp_path / "demo")
    assert result.exit_code == 0 and "pip install scikit-learn" in result.stdout
