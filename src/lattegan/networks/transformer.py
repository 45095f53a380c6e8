"""The planner's transformer layers, and its text encoder."""

import torch
from torch import Tensor, nn

from lattegan.networks.latte import attend, padding_bias
from lattegan.text.words import PADDING

HEADS = 4
_REACH = 16  # words further apart than this share one position bias


class Attention(nn.Module):
    def __init__(self, width: int) -> None:
        super().__init__()
        self.norm = nn.LayerNorm(width)
        self.query, self.out = nn.Linear(width, width), nn.Linear(width, width)
        self.memory = nn.Linear(width, 2 * width, bias=False)

    def forward(self, x: Tensor, bias: Tensor, memory: Tensor | None = None) -> tuple[Tensor, Tensor]:
        normed = self.norm(x)
        keys, values = self.memory(normed if memory is None else memory).chunk(2, dim=-1)
        gathered, weights = attend(self.query(normed), keys, values, HEADS, bias)
        return x + self.out(gathered), weights


class FeedForward(nn.Sequential):
    def __init__(self, width: int) -> None:
        super().__init__(nn.LayerNorm(width), nn.Linear(width, 2 * width), nn.ReLU(), nn.Linear(2 * width, width))

    def forward(self, x: Tensor) -> Tensor:
        return x + super().forward(x)


class WordLayer(nn.Module):
    """Positions are relative, so any length of text can be read."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.attention, self.feed = Attention(width), FeedForward(width)
        self.offsets = nn.Embedding(2 * _REACH + 1, HEADS)
        with torch.no_grad():  # the heads start at different ranges, from the neighbours to the whole text
            self.offsets.weight.copy_(-torch.arange(-_REACH, _REACH + 1).abs()[:, None] / 3.0 ** torch.arange(HEADS))

    def forward(self, words: Tensor, offsets: Tensor, padding: Tensor) -> Tensor:
        return self.feed(self.attention(words, self.offsets(offsets).permute(2, 0, 1) + padding)[0])


class TextEncoder(nn.Module):
    """A word is its fixed, pretrained meaning, plus a vector of its own if it is among the first `trained`."""

    meanings: Tensor

    def __init__(self, meanings: Tensor, trained: int, width: int, layers: int) -> None:
        super().__init__()
        self.register_buffer("meanings", meanings, persistent=False)
        self.meaning = nn.Linear(meanings.shape[1], width, bias=False)
        self.embedding = nn.Embedding(trained, width, padding_idx=PADDING)
        with torch.no_grad():
            self.embedding.weight *= 0.05 if meanings.any() else 0.3
        self.neighbours = nn.Conv2d(width, width, (1, 7), padding=(0, 3), groups=width)
        self.layers = nn.ModuleList(WordLayer(width) for _ in range(layers))
        self.norm = nn.LayerNorm(width)

    def forward(self, ids: Tensor, real: Tensor, strange: Tensor | None) -> tuple[Tensor, Tensor]:
        """(B, L) -> each word among its neighbours, and in the whole text: (B, L, D) twice.

        In training, the words marked `strange` stand for unseen synonyms: only a blurred meaning is left of them.
        """
        meanings, own = self.meanings[ids], ids * (ids < self.embedding.num_embeddings)
        if strange is not None:
            meanings = meanings + 0.5 * torch.randn_like(meanings) * (strange & real)[..., None]
            own = own * ~strange
        alone = (self.meaning(meanings) + self.embedding(own)) * real[..., None]
        words = phrases = alone + self.neighbours(alone.transpose(1, 2)[:, :, None])[:, :, 0].transpose(1, 2)
        places = torch.arange(ids.shape[1], device=ids.device)
        offsets, padding = (places - places[:, None]).clamp(-_REACH, _REACH) + _REACH, padding_bias(real)
        for layer in self.layers:
            words = layer(words, offsets, padding)
        return phrases, self.norm(words)


class ObjectLayer(nn.Module):
    """Objects read the words, starting from those that name them, and then each other."""

    def __init__(self, width: int) -> None:
        super().__init__()
        self.read, self.compare, self.feed = Attention(width), Attention(width), FeedForward(width)
        self.trust = nn.Parameter(torch.linspace(1, 0, HEADS)[:, None, None])

    def forward(
        self, objects: Tensor, real: Tensor, words: Tensor, spoken: Tensor, naming: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`naming` (B, N, L) says how well each word names each object. Also returns the attention to words."""
        objects, weights = self.read(objects, self.trust * naming[:, None] + padding_bias(spoken), words)
        return self.feed(self.compare(objects, padding_bias(real))[0]), weights
