"""The phases that train the painter from pairs of frames: by reconstruction, and then against the discriminator."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn
from torch.nn import functional as F

from lattegan.config import Schedule, SharpenSettings
from lattegan.images import strip, to_levels, to_signed
from lattegan.networks.discriminator import UNetDiscriminator
from lattegan.networks.latte import gate
from lattegan.networks.painter import FINE, STYLES, Objects, Painter, StyleEncoder
from lattegan.training import objectives
from lattegan.training.optimisers import optimisers_for
from lattegan.training.patches import CLEAR, Patch, as_objects
from lattegan.training.phase import Batch, Losses, Phase, Update, tensors
from lattegan.world import World

_SIDE = 32  # an example is this many rows and columns of pixels


class Painting(Phase):
    """Each example is a lattice of random rows and columns across the object's box, at full resolution."""

    def __init__(
        self, schedule: Schedule, world: World, painter: Painter, encoder: StyleEncoder, patches: Sequence[Patch]
    ) -> None:
        self.schedule, self.world, self.patches = schedule, world, patches
        self.painter, self.encoder = painter, encoder
        self.network = nn.ModuleList([painter, encoder])
        self.objects = as_objects([patch.thing for patch in patches], world)
        self.boxes = painter.geometry(self.objects).sort(1).values.numpy() * world.size
        self.looks = painter.look_of(self.objects).numpy()
        # Rare looks are drawn as often as common ones, and large objects, which have more detail, more often.
        worth = np.prod(self.boxes[:, 1] - self.boxes[:, 0], axis=1) ** 0.25 / np.bincount(self.looks)[self.looks]
        self.chances = worth / worth.sum()

    def _lattice(self, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        """(B, 2, 2) -> whole pixel columns and rows, (B, 2, side)."""
        shares = (np.arange(_SIDE) + rng.random((len(boxes), 2, _SIDE))) / _SIDE
        return np.floor(boxes[:, 0, :, None] + shares * (boxes[:, 1] - boxes[:, 0])[..., None]).astype(int)

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = rng.choice(len(self.patches), self.schedule.batch, p=self.chances)
        lattices = self._lattice(self.boxes[chosen], rng)
        pixels, seen = [], []
        for index, lattice in zip(chosen, lattices, strict=True):
            patch = self.patches[index]
            columns, rows = lattice - np.array(patch.corner)[:, None]
            height, width, _ = patch.pixels.shape
            pixels.append(patch.pixels.take(rows, 0, mode="clip").take(columns, 1, mode="clip"))
            seen.append(((rows >= 0) & (rows < height))[:, None] & (columns >= 0) & (columns < width))
        # A small object has more grid cells than pixels, and the cells between pixel centres must learn too.
        spare = np.clip(1.5 - np.diff(self.boxes[chosen], axis=1)[:, 0, :, None] / FINE, 0, 1)
        places = lattices + 0.5 + spare * rng.uniform(-0.5, 0.5, lattices.shape)
        return {
            **{name: values[chosen] for name, values in self.objects._asdict().items()},
            **tensors(
                pixels=np.stack(pixels).transpose(0, 3, 1, 2),
                seen=np.stack(seen)[:, None],
                places=places / np.array(self.world.size)[:, None],
                thumbnails=np.stack([self.patches[index].thumbnail for index in chosen]),
            ),
        }

    def _encode(self, thumbnails: Tensor) -> tuple[Tensor, Tensor]:
        return self.encoder.encode(to_signed(thumbnails.float()).permute(0, 3, 1, 2))

    def paint(self, batch: Batch, progress: float) -> tuple[Tensor, Losses]:
        """The painted frames, and the losses on them."""
        mean, log_variance = self._encode(batch["thumbnails"])
        style = mean + torch.randn_like(mean) * (log_variance / 2).exp()
        colour, alpha = self.painter(_objects(batch), style, *batch["places"].unbind(1))
        before, after = _frames(batch)
        painted = gate(before, colour, 1 - alpha)
        weight = batch["seen"] * (1 - 0.9 * batch["pixels"][:, 6:])
        change = (after - before).abs().amax(1, keepdim=True) * 128
        # Opacity collapses to zero under the composite loss alone, so the changed pixels guide it, less and less.
        sure = (change > CLEAR) * weight
        guide = (
            sure * (1 - alpha + (colour - after).abs().mean(1, keepdim=True))
            + (change <= self.world.noise) * weight * alpha
        )
        return gate(after, painted, 1 - batch["seen"].float()), {
            "pixels": (weight * F.smooth_l1_loss(painted, after, reduction="none", beta=0.03)).mean(),
            "opacity": max(0.3 - progress, 0.004) * guide.mean() + 0.001 * alpha.mean(),
            "style": 3e-5 * objectives.gaussian_kl(mean, log_variance),
        }

    def losses(self, batch: Batch, progress: float) -> Losses:
        return self.paint(batch, progress)[1]

    @torch.no_grad()
    def remember_styles(self) -> None:
        """Keep styles of each look's less hidden examples, since a draw from the prior could fall between two.

        Style n is alike for every look, so a cube keeps its angle when its colour changes.
        """
        hidden, found = np.array([patch.hidden for patch in self.patches]), {}
        for look in np.unique(self.looks):
            own = np.flatnonzero(self.looks == look)
            clear = own[np.argsort(hidden[own], kind="stable")][: len(own) * 2 // 3 + 1]
            found[look] = self._encode(torch.from_numpy(np.stack([self.patches[i].thumbnail for i in clear])))[0]
        richest = max(found.values(), key=lambda styles: float(styles.var(0, correction=0).sum()))
        common = richest[torch.linspace(len(richest) - 1, 0, STYLES).long()]
        for look, styles in found.items():
            self.painter.styles[look] = styles[torch.cdist(common, styles).argmin(1)]

    def sheet(self, batch: Batch) -> Image.Image:
        """Pairs: the true patch, and the painted object on white."""
        objects = Objects(*(values[:10] for values in _objects(batch)))
        first, last = self.painter.geometry(objects).sort(1).values[..., None].unbind(1)
        places = first + (last - first) * torch.linspace(0, 1, 160, device=first.device)
        colour, alpha = self.painter(objects, self._encode(batch["thumbnails"][:10])[0], *places.unbind(1))
        painted = to_levels(gate(torch.ones_like(colour), colour, 1 - alpha)).to("cpu", torch.uint8).permute(0, 2, 3, 1)
        pairs = zip(batch["thumbnails"].cpu(), painted, strict=False)
        return strip([Image.fromarray(one.numpy()).resize((160, 160)) for pair in pairs for one in pair], columns=10)


class Sharpening(Painting):
    """The Text-Conditioned U-Net discriminator judges windows of the painted frames, given the object's description."""

    schedule: SharpenSettings

    def _lattice(self, boxes: np.ndarray, rng: np.random.Generator) -> np.ndarray:
        middles = boxes[:, 0] + rng.uniform(0.15, 0.85, (len(boxes), 2)) * (boxes[:, 1] - boxes[:, 0])
        return middles.astype(int)[..., None] + np.arange(_SIDE) - _SIDE // 2

    def updates(self, device: torch.device) -> list[Update]:
        self.judge = UNetDiscriminator(self.schedule.width, self.painter.code_width, len(self.world.kinds)).to(device)
        adam = torch.optim.Adam(self.judge.parameters(), 4e-4, (0.0, 0.9), fused=True)
        # A low rate for the fine grids: Adam's first step on a seldom-used row is a full-sized one.
        optimisers = optimisers_for(self.network.to(device), self.schedule, table_boost=1.0)
        return [Update(self.judge, [adam], self.judge_losses), Update(self.network, optimisers, self.losses)]

    def _description(self, batch: Batch) -> Tensor:
        return self.painter.describe(_objects(batch), self._encode(batch["thumbnails"])[0]).detach()

    def judge_losses(self, batch: Batch, progress: float) -> Losses:
        with torch.no_grad():
            painted, _ = self.paint(batch, 1.0)
        before, after = _frames(batch)
        features = self.judge.encode(torch.cat([after, painted, before]))
        real, fake, source = features[-1].chunk(3)
        changes = torch.cat([real - source, fake - source, (real - source).roll(1, 0)])
        verdict = self.judge.judge_change(changes, self._description(batch).repeat(3, 1))
        local = self.judge.judge_pixels([feature[: 2 * len(after)] for feature in features])
        added = F.one_hot(batch["kinds"], len(self.world.kinds)).float()
        return {
            "global": objectives.global_discriminator_loss(*verdict.score.chunk(3)),
            "local": objectives.local_discriminator_loss(*local.chunk(2)),
            "auxiliary": objectives.auxiliary_loss(verdict.added[: len(after)], added),
        }

    def losses(self, batch: Batch, progress: float) -> Losses:
        painted, losses = self.paint(batch, 1.0)
        features = self.judge.encode(painted)
        change = features[-1] - self.judge.encode(_frames(batch)[0])[-1].detach()
        score = self.judge.judge_change(change, self._description(batch)).score
        adversarial = objectives.generator_loss(score, self.judge.judge_pixels(features))
        return {**losses, "adversarial": self.schedule.weight * adversarial}


def _objects(batch: Batch) -> Objects:
    return Objects(*(batch[name] for name in Objects._fields))


def _frames(batch: Batch) -> tuple[Tensor, ...]:
    return to_signed(batch["pixels"][:, :6].float()).chunk(2, dim=1)
