"""PPO for agents with memory, and the run folders that it trains into."""

__all__: list[str] = []
