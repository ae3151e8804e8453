"""Finding the root cause in a build or run log."""
