import pytest


@pytest.fixture
def write(tmp_path, monkeypatch):
    """Writes text files, given by name, into the test's current folder."""
    monkeypatch.chdir(tmp_path)

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text, encoding="utf-8", newline="")

    return write
