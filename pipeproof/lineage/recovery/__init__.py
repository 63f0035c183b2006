"""A model from a trace, and a trace held against a model."""
