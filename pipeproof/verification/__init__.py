"""Verifying a run against its model, and reporting on it."""
