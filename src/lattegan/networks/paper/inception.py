"""GeNeVA's detector and localiser, with the names that its checkpoints use."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F
from torchvision.models import Inception3

_FEATURES, _SIDE = 512, 299


class InceptionDetector(nn.Module):
    def __init__(self, kinds: int) -> None:
        super().__init__()
        self.coordinates = 2 if kinds == 24 else 3  # i-CLEVR has no sizes
        self.inception3 = Inception3(_FEATURES, transform_input=True, init_weights=False)
        self.detector = nn.Sequential(nn.Linear(_FEATURES, 256), nn.Linear(256, kinds))
        self.localizer = nn.Sequential(nn.Linear(2 * _FEATURES, 512), nn.Linear(512, kinds * self.coordinates))

    def train(self, mode: bool = True) -> "InceptionDetector":
        """torchvision runs the auxiliary branch only if the top module's flag is set. Its layers keep their mode."""
        super().train(mode)
        self.inception3.training = True
        return self

    def forward(self, frames: Tensor) -> tuple[Tensor, Tensor]:
        """(B, H, W, 3) RGB levels -> each kind's chance (B, K), and its x, y and perhaps size / 2 in 0..1."""
        pixels = F.interpolate(frames.permute(0, 3, 1, 2) / 255, (_SIDE, _SIDE), mode="bilinear")
        main, auxiliary = self.inception3(pixels)
        places = self.localizer(torch.cat([main, auxiliary], dim=1))
        return self.detector(main).sigmoid(), places.unflatten(1, (-1, self.coordinates))
