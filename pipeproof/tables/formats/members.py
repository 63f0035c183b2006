"""A table inside a zip archive, such as a KNIME workflow: `flow.knwf!/Flow/data/sales.csv`."""

from __future__ import annotations

import shutil
import zipfile
import zlib
from pathlib import Path

from pipeproof.errors import PipeproofError, Position, did_you_mean
from pipeproof.tables.database import Database
from pipeproof.tables.limits import check_expansion


def unpack_member(database: Database, archive: Path, name: str, label: str) -> Path:
    """A copy in the database's scratch folder."""
    try:
        with zipfile.ZipFile(archive) as opened:
            members = {each.filename.replace("\\", "/"): each for each in opened.infolist()}
            if name not in members:
                raise PipeproofError(
                    "the archive has no such file", Position(label), did_you_mean(name, members)
                )
            if members[name].compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise PipeproofError(
                    "the file is packed in an unusual way", Position(label), "Unpack it first."
                )
            check_expansion(archive.stat().st_size, members[name].file_size, Position(label))
            copy = database.scratch_path("member")
            copy = copy.with_name(copy.name + "".join(Path(name).suffixes[-2:]))
            with opened.open(members[name]) as packed, copy.open("wb") as unpacked:
                shutil.copyfileobj(packed, unpacked)
            return copy
    except (zipfile.BadZipFile, zlib.error, EOFError, RuntimeError) as error:
        raise PipeproofError(f"the archive is damaged: {error}", Position(label)) from None
