"""Work in threads, and stopping it cleanly."""
