"""The content-addressed store: every input and layer by its SHA-256, and small records that say what was made."""

from envgen.store.directory import BlobWriter, DamagedBlobError, Store

__all__ = ["BlobWriter", "DamagedBlobError", "Store"]
