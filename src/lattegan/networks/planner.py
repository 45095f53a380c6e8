"""The compact model's planner: which edits an instruction asks for, and where each goes."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lattegan.config import PlannerSettings
from lattegan.images import to_signed
from lattegan.networks.grids import cell_weights, line_weights
from lattegan.networks.latte import Latte, SemanticSynthesis
from lattegan.networks.transformer import HEADS, ObjectLayer, TextEncoder
from lattegan.plan import BIN_CENTRES, GLIMPSE, RANKS, Fate, Remark
from lattegan.text.words import PADDING
from lattegan.world import World

_PATCH = 4
_SIDE = GLIMPSE // _PATCH  # of the Latte module's grid
_STEPS, _BUMPS = 15, 2


class Scene(NamedTuple):
    kinds: Tensor  # (B, N)
    centres: Tensor  # (B, N, 2)
    traits: Tensor  # (B, N, T)
    real: Tensor  # (B, N)
    ages: Tensor  # (B, N): their ranks


class Text(NamedTuple):
    words: Tensor  # (B, L, D)
    spoken: Tensor  # (B, L): false for padding
    naming: Tensor  # (B, K, L): how well each word names each kind


def trait_indicators(traits: Tensor, counts: Sequence[int]) -> Tensor:
    """(..., T) -> (..., sum of counts), one-hot for each trait."""
    owner = [index for index, count in enumerate(counts) for _ in range(count)]
    value = [value for count in counts for value in range(count)]
    return (traits[..., traits.new_tensor(owner)] == traits.new_tensor(value)).float()


class KindScores(nn.Module):
    """A score for each kind: its own, plus one for each of its `parts` (K, P), which it shares with other kinds."""

    parts: Tensor

    def __init__(self, parts: Tensor, width: int) -> None:
        super().__init__()
        self.register_buffer("parts", parts, persistent=False)
        self.by_kind, self.by_part = nn.Linear(width, len(parts)), nn.Linear(width, parts.shape[1], bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return self.by_kind(x) + self.by_part(x) @ self.parts.T


class ObjectEmbedding(nn.Module):
    parts: Tensor

    def __init__(self, parts: Tensor, trait_counts: Sequence[int], width: int) -> None:
        super().__init__()
        self.trait_counts = trait_counts
        self.register_buffer("parts", parts, persistent=False)
        self.by_kind, self.by_part = (nn.Embedding(count, width) for count in parts.shape)
        self.age, self.rest = nn.Embedding(RANKS, width), nn.Linear(16 + sum(trait_counts), width)
        for table in (self.by_kind, self.by_part, self.age):
            nn.init.normal_(table.weight, std=0.3)
        with torch.no_grad():
            self.by_kind.weight[parts.sum(1) > 1] *= 0.2  # such a kind is little more than its parts

    def kind(self, kinds: Tensor) -> Tensor:
        return self.by_kind(kinds) + self.parts[kinds] @ self.by_part.weight

    def forward(self, scene: Scene) -> Tensor:
        angles = ((scene.centres - 0.5)[..., None] * scene.centres.new_tensor([2, 4, 8, 16])).flatten(-2)
        described = [
            angles.sin(),
            angles.cos(),
            *([trait_indicators(scene.traits, self.trait_counts)] if self.trait_counts else []),
        ]
        return self.kind(scene.kinds) + self.age(scene.ages) + self.rest(torch.cat(described, dim=-1))


class Anchors(nn.Module):
    """Each object's opinion on where an edit goes, relative to itself. Their sum is a product of experts.

    Smooth steps along each axis say "to my left"; bumps say "on my head" or "not on me".
    """

    bins: Tensor
    knots: Tensor

    def __init__(self, width: int) -> None:
        super().__init__()
        self.opinion = nn.Linear(width, 2 * _STEPS + 5 * _BUMPS)
        nn.init.zeros_(self.opinion.weight)
        self.register_buffer("bins", torch.from_numpy(BIN_CENTRES), persistent=False)
        self.register_buffer("knots", 0.03 * torch.linspace(-3.5, 3.5, _STEPS).sinh(), persistent=False)

    def forward(self, objects: Tensor, centres: Tensor, real: Tensor) -> Tensor:
        """(E, N, D) -> logits (E, BINS, BINS)."""
        steps, shifts, spreads, heights = (
            self.opinion(objects).float().split([2 * _STEPS, 2 * _BUMPS, 2 * _BUMPS, _BUMPS], -1)
        )
        offsets = (self.bins - centres[..., None])[..., None, :]  # (E, N, 2, 1, BINS)
        basis = ((offsets - self.knots[:, None]) / (0.012 + 0.35 * self.knots.abs()[:, None])).tanh()
        lines = ((steps * real[..., None] * 0.3).unflatten(-1, (2, 1, _STEPS)) @ basis).float().sum((1, 3))
        shifts, spreads = (x.unflatten(-1, (2, _BUMPS, 1)) for x in (shifts, spreads))
        bumps = 1 / (1 + ((offsets - 0.1 * shifts) / (0.01 + 0.15 * spreads.sigmoid())).square()).square()
        columns = (bumps[:, :, 0] * (4 * heights * real[..., None])[..., None]).flatten(1, 2)
        return lines[:, 0, None] + lines[:, 1, :, None] + bumps[:, :, 1].flatten(1, 2).transpose(1, 2) @ columns


class CanvasPlan(nn.Module):
    """The Latte module over the canvas and its objects, for one edit."""

    enlarge: Tensor

    def __init__(self, settings: PlannerSettings) -> None:
        super().__init__()
        width = settings.latte_width

        def norm(channels: int) -> nn.Module:
            # Instance norm would erase u, which is the same in every cell.
            return nn.GroupNorm(1, channels, affine=False)

        self.pixels = nn.Conv2d(3, width, _PATCH, _PATCH)
        self.positions = nn.Parameter(0.3 * torch.randn(1, width, _SIDE, _SIDE))
        self.objects, self.edit = nn.Linear(settings.width, width), nn.Linear(settings.width, width)
        self.latte = Latte(
            width,
            settings.width,
            _SIDE,
            norm,
            kernel=1,
            heads=HEADS,
            relations=settings.relations,
            attention=settings.attention,
        )
        self.synthesis = SemanticSynthesis(width, 2 * width + self.latte.outputs, norm, 1, residual_start=1.0)
        self.logits = nn.Conv2d(width, 4, 1, bias=False)
        self.register_buffer("enlarge", line_weights(torch.from_numpy(BIN_CENTRES), 2 * _SIDE), persistent=False)

    def forward(self, glimpse: Tensor, edit: Tensor, objects: Tensor, scene: Scene, text: Text) -> Tensor:
        spread = cell_weights(scene.centres, _SIDE) * scene.real[..., None]
        standing = (self.objects(objects).transpose(1, 2) @ spread).unflatten(2, (_SIDE, _SIDE))
        h = self.pixels(to_signed(glimpse.float()).permute(0, 3, 1, 2)) + self.positions + standing
        u = self.edit(edit)[..., None, None].expand_as(h)
        features = self.synthesis(h, self.latte(h, u, text.words, text.spoken))
        return self.enlarge @ F.pixel_shuffle(self.logits(features), 2)[:, 0] @ self.enlarge.T


class Decision(NamedTuple):
    """Logits."""

    adds: Tensor  # (B, K)
    fates: Tensor  # (B, N, 5)
    becomes: Tensor  # (B, N, K): the kind that an object turns into, if it is changed
    remarks: Tensor  # (B, 5)
    order: Tensor  # (B, K): additions are placed from the lowest up, so that each can see what it refers to


class Placement(NamedTuple):
    places: Tensor  # (E, BINS, BINS) logits
    traits: Tensor  # (E, sum of counts) logits
    crowded: Tensor  # (E,) logit
    attention: Tensor  # (E, L)


class Planner(nn.Module):
    def __init__(self, settings: PlannerSettings, meanings: Tensor, trained_words: int, world: World) -> None:
        super().__init__()
        width, trait_counts = settings.width, world.trait_counts
        self.trait_counts = trait_counts
        parts = torch.tensor([[float(part in kind.split()) for part in world.parts] for kind in world.kinds])
        self.text = TextEncoder(meanings, trained_words, width, settings.layers)
        self.names, self.asks, self.expects, self.becomes = (KindScores(parts, width) for _ in range(4))
        self.objects = ObjectEmbedding(parts, trait_counts, width)
        self.decider, self.decided = nn.ModuleList(ObjectLayer(width) for _ in range(2)), nn.LayerNorm(width)
        self.repeats, self.haste, self.order = nn.Linear(width, 1), nn.Linear(width, 1), KindScores(parts, width)
        self.fate, self.remarks = nn.Linear(width, Fate.REMOVE + 1), nn.Linear(width, Remark.CROWDED)
        self.roles = nn.Parameter(0.3 * torch.randn(2, width))  # the edit itself; the object that it changes
        self.placer, self.placed = nn.ModuleList(ObjectLayer(width) for _ in range(2)), nn.LayerNorm(width)
        self.anchors, self.canvas = Anchors(width), CanvasPlan(settings)
        self.traits, self.room = nn.Linear(width, 1 + sum(trait_counts)), nn.Linear(width, 1)
        nn.init.constant_(self.expects.by_kind.bias, -4.0)

    def read(self, ids: Tensor, strange: Tensor | None = None) -> Text:
        spoken = ids != PADDING
        phrases, words = self.text(ids, spoken, strange)
        return Text(words, spoken, self.names(phrases).transpose(1, 2))

    def decide(self, text: Text, scene: Scene) -> Decision:
        naming = F.pad(_naming_of(text, scene.kinds), (0, 0, 1, 0))
        tokens = torch.cat([text.words[:, :1], self.objects(scene)], dim=1)
        for layer in self.decider:
            tokens, _ = layer(tokens, _with_first(scene.real), text.words, text.spoken, naming)
        summary, objects = self.decided(tokens[:, 0]), self.decided(tokens[:, 1:])
        asked = (text.naming + self.asks(text.words).transpose(1, 2)).masked_fill(~text.spoken[:, None], -1e4)
        same = (scene.kinds[..., None] == torch.arange(asked.shape[1], device=asked.device)).float()
        present = (same * scene.real[..., None]).amax(1)
        adds = asked.amax(-1) + self.expects(summary) + (self.repeats(summary) - 4) * present
        mentioned_at = (asked.detach().softmax(-1) * torch.arange(asked.shape[2], device=asked.device)).sum(-1)
        order = self.order(summary) + 0.3 * self.haste(summary) * mentioned_at
        parts = adds, self.fate(objects), self.becomes(objects) + 5 * same, self.remarks(summary), order
        return Decision(*(part.float() for part in parts))

    def place(self, text: Text, scene: Scene, glimpse: Tensor, kind: Tensor, changed: Tensor) -> Placement:
        """Where one edit of a `kind` goes, and its traits. `changed` (E, N) marks the object that it alters, if any."""
        marked = changed.float()[..., None]
        objects = self.objects(scene) + marked * self.roles[1]
        edit = (self.objects.kind(kind) + self.roles[0] + (objects * marked).sum(1))[:, None]
        tokens, real = torch.cat([edit, objects], dim=1), _with_first(scene.real)
        naming = _naming_of(text, torch.cat([kind[:, None], scene.kinds], dim=1))
        attention = []
        for layer in self.placer:
            tokens, weights = layer(tokens, real, text.words, text.spoken, naming)
            attention.append(weights[:, :, 0].mean(1))
        tokens = self.placed(tokens)
        # The edit's own token anchors at the canvas's centre, which lets it speak of absolute places.
        places = self.anchors(tokens, F.pad(scene.centres, (0, 0, 1, 0), value=0.5), real)
        places = (places + self.canvas(glimpse, tokens[:, 0], tokens[:, 1:], scene, text)).float()
        traits = self.traits(tokens[:, 0]).float()
        if self.trait_counts:  # a change mostly keeps the traits that it does not mention
            kept = (trait_indicators(scene.traits, self.trait_counts) * marked).sum(1)
            traits = traits + F.pad((2 + traits[:, :1]) * kept, (1, 0))
        # "No room" competes with the cells, and wins when none of them pleases every anchor.
        crowded = 3 * self.room(tokens[:, 0])[:, 0].float() - places.flatten(1).logsumexp(1)
        return Placement(places, traits[:, 1:], crowded, torch.stack(attention).mean(0))


def _naming_of(text: Text, kinds: Tensor) -> Tensor:
    return text.naming.gather(1, kinds[..., None].expand(-1, -1, text.naming.shape[2]))


def _with_first(real: Tensor) -> Tensor:
    return torch.cat([torch.ones_like(real[:, :1]), real], dim=1)
