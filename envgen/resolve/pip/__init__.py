"""Resolving pip packages with uv."""
