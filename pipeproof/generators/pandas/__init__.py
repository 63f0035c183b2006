"""A pipeline as pandas code: a script, a notebook, or functions that `run` calls."""
