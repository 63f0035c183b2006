"""`pipeproof serve`: the catalog's HTTP API, and its pages."""
