"""SSCR's explainer, which writes the instruction that led from one frame to the next."""

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lattegan.networks.latte import attend
from lattegan.networks.paper.blocks import strided_encoder
from lattegan.networks.paper.text import last_state
from lattegan.text.words import PADDING


class Explainer(nn.Module):
    """A GRU that starts from the history, and attends to the cells of the source and of the change."""

    def __init__(self, words: int, canvas: int, width: int) -> None:
        super().__init__()
        self.encoder = strided_encoder(max(width // 4, 1), width)
        self.cells = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.LayerNorm(width))
        self.positions = nn.Parameter(0.1 * torch.randn((canvas // 8) ** 2, width))
        self.embedding = nn.Embedding(words, width)
        self.history, self.writer = (nn.GRU(width, width, batch_first=True) for _ in range(2))
        self.word = nn.Sequential(nn.Linear(2 * width, width), nn.ReLU(), nn.Linear(width, words))

    def forward(self, source: Tensor, target: Tensor, history: Tensor, said: Tensor) -> Tensor:
        """The token loss of the instruction `said`, (B, L) from its start token on: a mean of each sample's mean."""
        before, after = (self.encoder(frame).flatten(2).transpose(1, 2) for frame in (source, target))
        cells = self.cells(torch.cat([before, after - before], dim=-1)) + self.positions
        start = last_state(self.history, self.embedding(history), history != PADDING)
        states, _ = self.writer(self.embedding(said), start[None].contiguous())
        seen, _ = attend(states, cells, cells, 1, states.new_zeros(()))
        logits = self.word(torch.cat([states, seen], dim=-1)).float()
        following = F.pad(said[:, 1:], (0, 1), value=PADDING)  # the first padding is the end of the sentence
        losses, real = F.cross_entropy(logits.transpose(1, 2), following, reduction="none"), said != PADDING
        return ((losses * real).sum(1) / real.sum(1)).mean()
