"""What each source of training rows does to a model, on rows that are trusted."""
