"""Why the models of two traces differ, or why they do not."""
