"""What `import pipeproof` offers. Import it from there: these modules may move."""
