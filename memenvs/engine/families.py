"""The families of tasks. The registry reads them too, so this imports nothing."""

FAMILIES = ("rewriting", "recall", "text", "knapsack")
LISTED_ON_REQUEST = ("probe", "lifelong", "skill", "multiagent", "code", "ladder")
SINGLE_AGENT = (*FAMILIES, "probe", "skill")  # the families that `gym.make` runs on the engine
