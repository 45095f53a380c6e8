"""The Latte module (Eq. 1-7) and the semantic synthesis module (Eq. 8-9)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional as F

Norm = Callable[[int], nn.Module]  # channels -> a normalisation of (B, C, H, W)


def activated(norm: Norm, inputs: int, outputs: int, kernel: int, bias: bool = False) -> nn.Module:
    """Norm, ReLU, convolution."""
    return nn.Sequential(norm(inputs), nn.ReLU(), nn.Conv2d(inputs, outputs, kernel, padding=kernel // 2, bias=bias))


def attend(queries: Tensor, keys: Tensor, values: Tensor, heads: int, bias: Tensor) -> tuple[Tensor, Tensor]:
    """Eq. 7 with several heads: (B, Q, D) over (B, L, D). Also returns the weights (B, heads, Q, L), as `bias` is."""
    queries, keys, values = (x.unflatten(-1, (heads, -1)).transpose(1, 2) for x in (queries, keys, values))
    weights = (queries * queries.shape[-1] ** -0.5 @ keys.transpose(-1, -2) + bias).softmax(-1)
    return (weights @ values).transpose(1, 2).flatten(2), weights


def padding_bias(real: Tensor) -> Tensor:
    """(B, L) bool -> (B, 1, 1, L), which shuts attention off from each sample's own padding."""
    return (real.float()[:, None, None] - 1) * 1e4


class AxisRelations(nn.Module):
    """Eq. 2: relate each row to every row."""

    def __init__(self, image: int, text: int, hidden: int, length: int, norm: Norm) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(1, image, length, 1))
        self.image = nn.Sequential(norm(image), nn.ReLU())
        # The first layer on [h_i, h_k, u_i] is a sum of three parts, so each is projected before pairing.
        self.own, self.partner = (nn.Conv2d(image, hidden, 1, bias=False) for _ in range(2))
        self.text = activated(norm, text, hidden, 1)
        self.relate = activated(norm, hidden, hidden, 1)

    def forward(self, h: Tensor, u: Tensor) -> Tensor:
        """(B, C, H, W) twice -> (B, hidden, H, 1)."""
        rows = self.image(h.mean(3, keepdim=True) + self.positions)  # Eq. 1
        pairs = self.own(rows) + self.text(u.mean(3, keepdim=True)) + self.partner(rows).transpose(2, 3)
        return self.relate(pairs).sum(3, keepdim=True)


class RelationalFeatures(nn.Module):
    """The relational visual feature extractor, Eq. 1-4."""

    def __init__(self, image: int, text: int, hidden: int, outputs: int, side: int, norm: Norm, kernel: int) -> None:
        super().__init__()
        self.rows, self.columns = (AxisRelations(image, text, hidden, side, norm) for _ in range(2))
        self.mix = activated(norm, 2 * hidden, outputs, kernel)

    def forward(self, h: Tensor, u: Tensor) -> Tensor:
        columns = self.columns(h.transpose(2, 3), u.transpose(2, 3)).transpose(2, 3)
        return self.mix(torch.cat(torch.broadcast_tensors(columns, self.rows(h, u)), dim=1))  # Eq. 3-4


class SourceTargetAttention(nn.Module):
    """Eq. 5-7: every cell of a map asks the words what belongs there."""

    def __init__(self, queries: int, words: int, width: int, heads: int, norm: Norm) -> None:
        super().__init__()
        self.heads = heads
        self.query = activated(norm, queries, width, 1)  # Eq. 6
        self.key, self.value = (nn.Linear(words, width, bias=False) for _ in range(2))  # Eq. 5

    def forward(self, r: Tensor, words: Tensor, real: Tensor) -> Tensor:
        queries = self.query(r).flatten(2).transpose(1, 2)
        g, _ = attend(queries, self.key(words), self.value(words), self.heads, padding_bias(real))
        return g.transpose(1, 2).unflatten(2, r.shape[2:])


class Latte(nn.Module):
    """Relations, then attention. Without relations the queries are [h, u]; without attention, r stands for g."""

    def __init__(
        self,
        width: int,
        words: int,
        side: int,
        norm: Norm,
        *,
        kernel: int,
        heads: int,
        relations: bool,
        attention: bool,
    ) -> None:
        super().__init__()
        queries = width if relations else 2 * width
        self.relations = RelationalFeatures(width, width, width // 2, width, side, norm, kernel) if relations else None
        self.attention = SourceTargetAttention(queries, words, width, heads, norm) if attention else None
        self.outputs = width if relations or attention else 0

    def forward(self, h: Tensor, u: Tensor, words: Tensor, real: Tensor) -> Tensor:
        """[h, u, g], or [h, u] with both parts off."""
        both = torch.cat([h, u], dim=1)
        g = self.relations(h, u) if self.relations else both
        g = self.attention(g, words, real) if self.attention else g
        return torch.cat([both, g], dim=1) if self.outputs else both


def gate(kept: Tensor, new: Tensor, m: Tensor) -> Tensor:
    """Eq. 8: `kept` where m is 1, and `new` where it is 0."""
    return kept * m + new * (1 - m)


class Spade(nn.Module):
    def __init__(self, width: int, norm: Norm, kernel: int) -> None:
        super().__init__()
        self.norm = norm(width)
        self.modulation = activated(norm, width, 2 * width, kernel, bias=True)
        self.convolution = nn.Conv2d(width, width, kernel, padding=kernel // 2, bias=False)

    def forward(self, x: Tensor, guide: Tensor) -> Tensor:
        scale, shift = self.modulation(guide).chunk(2, dim=1)
        return self.convolution(F.relu(scale * self.norm(x) + shift))


class SemanticSynthesis(nn.Module):
    """Eq. 8-9: change the features only where the instruction asks."""

    def __init__(self, width: int, inputs: int, norm: Norm, kernel: int, residual_start: float = 0.0) -> None:
        super().__init__()
        self.guide = activated(norm, inputs, width, kernel)
        self.mask = activated(norm, width, width, kernel)
        self.residual = nn.ModuleList(Spade(width, norm, kernel) for _ in range(2))
        self.w_gate, self.w_res = nn.Parameter(torch.ones(1)), nn.Parameter(torch.full((1,), residual_start))

    def forward(self, h: Tensor, fused: Tensor) -> Tensor:
        guide, residual = self.guide(fused), h  # m_p
        for block in self.residual:
            residual = block(residual, guide)
        return gate(self.w_gate * h, self.w_res * residual, self.mask(guide).sigmoid())
