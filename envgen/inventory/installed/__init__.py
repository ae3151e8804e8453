"""The packages that an image holds: read from its files, with none of its programs run, or foretold by its lock."""
