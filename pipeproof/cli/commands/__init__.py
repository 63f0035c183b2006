"""One module per command, each with a `command`. They import the product only when they run."""
