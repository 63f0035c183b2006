"""The provenance of a Python script: which columns and rows of which sources reach each model."""
