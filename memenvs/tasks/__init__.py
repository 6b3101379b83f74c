"""The tasks, by family. Each module defines `TASK`; the registry loads it on first use."""
