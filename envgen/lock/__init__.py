"""Locks: every input of an image, by hash. Reading one needs no network and no engine."""
