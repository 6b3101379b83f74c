"""Scripts that maintain the repository. They are not installed."""
