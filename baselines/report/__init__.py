"""What `memenvs report` writes: tables and figures from runs. Nothing here imports torch."""

__all__: list[str] = []
