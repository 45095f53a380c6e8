"""Bilinear weights between points and grids. As matrices they export to ONNX and run as fast products."""

import torch
from torch import Tensor


def line_weights(points: Tensor, cells: int) -> Tensor:
    """(...) in 0..1 -> (..., cells). Points outside take the edge cell."""
    position = (points * cells - 0.5).clamp(0, cells - 1)
    return (1 - (position[..., None] - torch.arange(cells, device=points.device)).abs()).relu()


def cell_weights(points: Tensor, cells: int) -> Tensor:
    """(..., 2) as x, y -> (..., cells x cells), row by row."""
    weights = line_weights(points, cells)
    return (weights[..., 1, :, None] * weights[..., 0, None, :]).flatten(-2)
