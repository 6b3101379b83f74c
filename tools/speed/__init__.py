"""Speed against peers, measured in the same run. `make speed` runs them all."""
