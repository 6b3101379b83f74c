"""Tasks in which old memories go stale and must be overwritten."""
