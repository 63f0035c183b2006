"""One reader for each kind of file, frame or database."""
