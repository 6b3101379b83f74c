"""Memory as something that a language agent does."""
