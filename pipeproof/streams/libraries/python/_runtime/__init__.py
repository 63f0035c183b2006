"""What every generated Python library carries with it. It imports nothing from pipeproof."""
