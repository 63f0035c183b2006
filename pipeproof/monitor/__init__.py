"""Watches a running process from outside: agents deliver its changes, and the controller judges them."""
