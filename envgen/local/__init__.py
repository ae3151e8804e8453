"""The user's own files: which of them envgen reads, what it read, and which it may write over."""
