"""Opaque Knapsack."""
