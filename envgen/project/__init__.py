"""From a project's own dependency files to a new profile."""
