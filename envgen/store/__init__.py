"""The content-addressed store: every input and layer by its SHA-256, and small records that say what was made."""

from envgen.store.directory import DamagedBlobError, Store

__all__ = ["DamagedBlobError", "Store"]
