"""What a run is, and the files that hold one. Nothing here imports torch."""

__all__: list[str] = []
