"""One module for each target of `generate`, each with a `command`."""
