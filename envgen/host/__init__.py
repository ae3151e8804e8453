"""This machine: its accelerators, the directories that containers get, and the user's settings for envgen."""
