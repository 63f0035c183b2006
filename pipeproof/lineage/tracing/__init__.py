"""Runs an unmodified script, and watches what it does to its data."""
