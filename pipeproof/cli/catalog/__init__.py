"""The subcommands of `pipeproof catalog`. Each module exposes `command`."""
