"""What ships with the baselines: tuned settings, published results and trained weights."""

__all__: list[str] = []
