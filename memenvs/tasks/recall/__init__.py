"""Tasks in which what was seen must be kept until it is asked for."""
