"""This machine: its accelerators, and the user's settings for envgen."""
