"""What `pipeproof lineage` shows: as text, JSON or a page, or exported for other tools."""
