"""Debian's formats, read with no Debian tools: lists of repositories, package indexes and dependencies."""
