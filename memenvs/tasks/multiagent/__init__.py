"""Tasks for teams, in which every member needs a memory of its own."""
