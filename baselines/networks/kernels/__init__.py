"""The costly parts of a network. Each has a plain PyTorch function, and a compiled twin.

In the kernels, `d_x` is the gradient with respect to `x`.
"""

__all__: list[str] = []
