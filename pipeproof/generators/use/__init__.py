"""Exports for the USE tool: the metamodel with its contracts, and scripts that fill it."""
