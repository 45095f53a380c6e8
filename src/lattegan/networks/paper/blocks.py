"""The paper's residual block, with its norms."""

from collections.abc import Callable
from typing import Any, cast

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lattegan.networks.discriminator import Block, Resample
from lattegan.networks.latte import Norm


class InstanceNorm(nn.Module):
    """No affine part. As a group norm it keeps a channels-last layout, which PyTorch's instance norm does not."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        self.channels = channels

    def forward(self, x: Tensor) -> Tensor:
        return F.group_norm(x, self.channels) if self.training and x.shape[3] > 1 else F.instance_norm(x)


NORMS: dict[str, Norm] = {"instance": InstanceNorm, "batch": lambda channels: nn.BatchNorm2d(channels, affine=False)}


class Adaptive(nn.Module):
    """AdaIN over an instance norm, and conditional batch norm over a batch norm. It starts as the plain norm."""

    def __init__(self, norm: Norm, sentence: int, channels: int) -> None:
        super().__init__()
        self.norm = norm(channels)
        self.weight = nn.Parameter(torch.zeros(2 * channels, sentence))
        self.bias = nn.Parameter(torch.cat([torch.ones(channels), torch.zeros(channels)]))

    def forward(self, x: Tensor, sentence: Tensor) -> Tensor:
        scale, shift = F.linear(sentence, self.weight, self.bias)[..., None, None].chunk(2, dim=1)
        return torch.addcmul(shift, self.norm(x), scale)


def _spread(kernel: Tensor) -> Tensor:
    """A 3 x 3 kernel convolved with a 2 x 2 box of ones: 4 x 4."""
    rows = F.pad(kernel, (0, 0, 1, 0)) + F.pad(kernel, (0, 0, 0, 1))
    return F.pad(rows, (1, 0)) + F.pad(rows, (0, 1))


def convolve_and_pool(x: Tensor, kernel: Tensor) -> Tensor:
    """A 3 x 3 convolution and then average pooling, as one strided convolution with 4/9 of the products."""
    return F.conv2d(x, _spread(kernel / 4), stride=2, padding=1)


def enlarge_and_convolve(x: Tensor, kernel: Tensor) -> Tensor:
    """Nearest upsampling and then a 3 x 3 convolution, as one transposed convolution with 4/9 of the products."""
    return F.conv_transpose2d(x, _spread(kernel.flip(2, 3)).transpose(0, 1), stride=2, padding=1)


class FusedBlock(Block):
    """`Block`'s function with less arithmetic, and with a norm before each activation if asked. Sides are even."""

    def __init__(
        self,
        inputs: int,
        outputs: int,
        resample: Resample,
        first: bool = False,
        norm: Callable[[int], nn.Module] | None = None,
        spectral: bool = True,
    ) -> None:
        super().__init__(inputs, outputs, resample, first, spectral)
        self.norm_in = norm(inputs) if norm and not first else None
        self.norm_out = norm(outputs) if norm else None

    def forward(self, x: Tensor, *sentence: Tensor) -> Tensor:
        """`sentence` goes to the norms, if they are adaptive."""
        activate_in, conv_in, activate_out, conv_out = cast(Any, self.body)
        y = activate_in(self.norm_in(x, *sentence) if self.norm_in else x)
        y = enlarge_and_convolve(y, conv_in.weight) if self.resample == "up" else conv_in(y)
        y = activate_out(self.norm_out(y, *sentence) if self.norm_out else y)
        # A 1 x 1 shortcut commutes with resampling, so it runs on the smaller side.
        if self.resample == "down":
            return convolve_and_pool(y, conv_out.weight) + self.shortcut(F.avg_pool2d(x, 2))
        skip = self.shortcut(x)
        return conv_out(y) + (F.interpolate(skip, scale_factor=2.0) if self.resample == "up" else skip)


def make_leaky(network: nn.Module, slope: float) -> None:
    """Replace every ReLU module, unless the slope is 0."""
    for parent in list(network.modules()) if slope else ():
        for name, child in parent.named_children():
            if isinstance(child, nn.ReLU):
                setattr(parent, name, nn.LeakyReLU(slope))


def strided_encoder(width: int, outputs: int) -> nn.Sequential:
    """Three strided convolutions, to an eighth of the side."""
    first, second, third = (nn.Conv2d(a, b, 4, 2, 1) for a, b in ((3, width), (width, 2 * width), (2 * width, outputs)))
    return nn.Sequential(first, nn.ReLU(), second, nn.ReLU(), third)
