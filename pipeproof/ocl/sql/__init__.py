"""The compiler from typed OCL to SQL.

`compiler` evaluates a tree as far as the model allows. What depends on rows is left over as `terms`, which
`query` writes as SQL and `runner` executes.
"""
