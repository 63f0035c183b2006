"""USE's shell: `pipeproof use`."""
