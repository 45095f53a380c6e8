"""Spectral norm over whole networks: once a pass in training, and folded into the weights for drawing."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import nn
from torch.nn.utils import parametrize

_ITERATIONS = 50


def _layers(network: nn.Module) -> list[nn.Module]:
    return [layer for layer in network.modules() if parametrize.is_parametrized(layer, "weight")]


@contextmanager
def normalised_once(network: nn.Module) -> Iterator[None]:
    """Within this, each weight is normalised one time, and in single precision, however often it is used."""
    with parametrize.cached():
        with torch.autocast(next(network.parameters()).device.type, enabled=False):
            for layer in _layers(network):
                _ = layer.weight
        yield


@torch.no_grad()
def fold(network: nn.Module) -> None:
    """Make the normalised weights plain ones, in place. A deep copy of the network would break with it.

    The singular vectors were estimated for the live weights, so those of an average are estimated afresh.
    """
    for layer in _layers(network):
        layer.train()  # each read of the weight is now one power iteration
        for _ in range(_ITERATIONS):
            _ = layer.weight
        parametrize.remove_parametrizations(layer, "weight")
    network.eval()
