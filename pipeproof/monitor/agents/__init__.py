"""Agents: each turns one kind of source into batches of changes, in the order in which they were made."""
