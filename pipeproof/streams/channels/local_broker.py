"""A nats-server of one's own, on loopback."""

from __future__ import annotations

import json
import os
import shutil
import subprocess
import time
from pathlib import Path
from typing import Self

from pipeproof.errors import PipeproofError

_START_SECONDS = 60
_ANY_PORT = -1


def find_nats_server() -> str | None:
    # Debian installs it in /usr/sbin, which is not on every user's PATH.
    return shutil.which("nats-server") or shutil.which("nats-server", path="/usr/sbin")


class LocalBroker:
    """Keeps its streams in `folder`, and its port over a restart."""

    def __init__(self, folder: Path, *arguments: str, port: int = _ANY_PORT) -> None:
        program = find_nats_server()
        if program is None:
            raise PipeproofError(
                "this needs nats-server, which is not on the PATH",
                hint="Install it with `apt install nats-server` or `brew install nats-server`, "
                "or get it from https://nats.io/download.",
            )
        self._command = [program, "-js", "-a", "127.0.0.1", *arguments]
        self._folder, self.port = folder, port
        self._process: subprocess.Popen[bytes] | None = None

    @property
    def url(self) -> str:
        return f"nats://127.0.0.1:{self.port}"

    def start(self) -> None:
        self._folder.mkdir(parents=True, exist_ok=True)
        folder, log = os.fspath(self._folder), self._folder / "server.log"
        with log.open("wb") as output:
            self._process = subprocess.Popen(
                [*self._command, "-p", str(self.port), "-sd", folder, "--ports_file_dir", folder],
                stdin=subprocess.DEVNULL,
                stdout=output,
                stderr=output,
            )
        deadline = time.monotonic() + _START_SECONDS
        while self._process.poll() is None and time.monotonic() < deadline:
            for ports in self._folder.glob(f"*_{self._process.pid}.ports"):
                if (text := ports.read_text()).endswith("}"):
                    self.port = int(json.loads(text)["nats"][0].rpartition(":")[2])
                    ports.unlink()
                    return
            time.sleep(0.01)
        self.kill()
        cause = log.read_text(errors="replace").strip().rpartition("\n")[2]
        raise PipeproofError(f"nats-server did not start: {cause}")

    def kill(self) -> None:
        if self._process:
            self._process.kill()
            self._process.wait()

    def stop(self) -> None:
        if self._process:
            self._process.terminate()
            self._process.wait()

    def __enter__(self) -> Self:
        try:
            self.start()
        except BaseException:
            self.kill()
            raise
        return self

    def __exit__(self, *exception: object) -> None:
        self.stop()
