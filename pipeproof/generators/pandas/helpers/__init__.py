"""Functions that are copied into a generated script where it calls them.

They stand alone: all modules here share one namespace there, and none imports pipeproof but for each other.
Each type has one dtype, which `code.DTYPES` gives. Docstrings and comments fit in 88 columns.
"""
