"""The checks. One that takes a trace is replayed and shrunk; the others take all traces."""
