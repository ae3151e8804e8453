"""Reading, writing, hashing and archiving files."""
