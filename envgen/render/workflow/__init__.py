"""The GitHub workflow of `envgen ci`: its options, its jobs, what it pins, and its text."""
