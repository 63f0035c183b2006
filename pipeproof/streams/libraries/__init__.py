"""Record libraries: the classes, rules and formats of a record model, in Python, Java and TypeScript."""

from pipeproof.streams.libraries.packaging import (
    TARGETS,
    Archive,
    library_archive,
    library_files,
    write_library,
)

__all__ = ["TARGETS", "Archive", "library_archive", "library_files", "write_library"]
