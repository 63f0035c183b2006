"""The report as one page, with no script and no remote asset."""
