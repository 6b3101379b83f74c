"""Plumbing that knows nothing of tasks: files, records, ranges, locks and users' code."""

VERSION = "0.2.0"

__all__: list[str] = []
