"""Text games: three games on the one world model in `world`."""
