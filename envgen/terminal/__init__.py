"""Printing results and progress for people."""
