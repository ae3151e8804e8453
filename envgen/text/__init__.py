"""What a URL, a credential and a shell line are, and how lists are worded. Pure functions on text."""
