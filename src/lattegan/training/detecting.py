"""The phase that trains a detector, for scoring or as a model's reader."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image, ImageDraw
from torch.nn import functional as F

from lattegan.config import DetectorSettings
from lattegan.data.dialogue import TrueDialogue
from lattegan.data.edits import transitions
from lattegan.data.prepared import Frames
from lattegan.images import FRAME, strip
from lattegan.networks.detector import CELLS, Detector
from lattegan.networks.grids import cell_weights
from lattegan.training.cutouts import Cutouts
from lattegan.training.labels import mirrored, trait_loss
from lattegan.training.phase import Batch, Losses, Phase, tensors
from lattegan.world import World, pack

_SHIFT = 3  # pixels


class Detecting(Phase):
    network: Detector
    schedule: DetectorSettings

    def __init__(
        self, settings: DetectorSettings, world: World, frames: Frames, dialogues: Sequence[TrueDialogue]
    ) -> None:
        self.schedule, self.world, self.frames = settings, world, frames
        self.network = Detector(len(world.kinds), world.trait_counts, settings.width)
        self.network.to(memory_format=torch.channels_last)
        self.cutouts = Cutouts(transitions(dialogues) if settings.pasted else (), frames)
        scenes = {dialogue.turns[0].before: dialogue.start for dialogue in dialogues if dialogue.turns}
        scenes |= {turn.after: turn.things for dialogue in dialogues for turn in dialogue.turns}
        self.scenes = list(scenes.items())
        # Every frame costs the same, so those with many objects, or rare ones, are drawn more often.
        seen = np.bincount([thing.kind for things in scenes.values() for thing in things.values()])
        worth = (0.2 / seen.max() ** 0.5 + sum(seen[t.kind] ** -0.5 for t in one.values()) for one in scenes.values())
        self.bounds = np.cumsum(list(worth))

    def batch(self, rng: np.random.Generator) -> Batch:
        pictures, scenes = [], []
        for index in np.searchsorted(self.bounds, rng.random(self.schedule.batch) * self.bounds[-1]):
            number, labelled = self.scenes[index]
            pasting = rng.random() < self.schedule.pasted
            if pasting and rng.random() < 0.3:
                number, labelled = 0, {}
            frame, things = np.array(self.frames[number]), list(labelled.values())
            self.cutouts.paste(frame, things, pasting * int(rng.integers(12 if number == 0 else 7)), rng)
            picture = Image.fromarray(frame)
            if self.world.mirror_words and rng.random() < 0.5:
                picture = picture.transpose(Image.Transpose.FLIP_LEFT_RIGHT)
                things = [mirrored(thing, self.world) for thing in things]
            pictures.append(np.asarray(_distorted(picture, rng)))
            scenes.append(things)
        right, down = rng.integers(-_SHIFT, _SHIFT + 1, 2)
        margins = ((0, 0), (_SHIFT + down, _SHIFT - down), (_SHIFT + right, _SHIFT - right), (0, 0))
        frames = np.pad(np.stack(pictures), margins, "edge")[:, _SHIFT:-_SHIFT, _SHIFT:-_SHIFT]
        labels = pack(scenes, self.world)
        labels["centres"] += np.array([right, down]) / FRAME
        return tensors(frames=frames, **labels)

    def losses(self, batch: Batch, progress: float) -> Losses:
        features, logits = self.network.look(batch["frames"])
        real, size = batch["real"], len(logits)
        owner, kinds, centres = real.nonzero()[:, 0], batch["kinds"][real], batch["centres"][real]
        targets = cell_weights(centres, CELLS)
        total = F.softplus(logits.logsumexp(-1))  # the softmax's log denominator; "absent" has logit 0
        copies = torch.zeros_like(total).index_put_((owner, kinds), total.new_ones(()), accumulate=True)
        found = (logits[owner, kinds] * targets).sum(-1) / copies[owner, kinds]
        cells = torch.multinomial(targets, 1)[:, 0]
        guessed, traits = self.network.read(features[owner, cells], kinds, cells)
        return {
            "where": (total.sum() - found.sum()) / size,
            "offset": (guessed - centres).abs().sum() * CELLS / size,
            "traits": trait_loss(traits, batch["traits"][real], self.world.trait_counts).sum() / size,
        }

    def sheet(self, batch: Batch) -> Image.Image:
        frames = batch["frames"][:10]
        chances, centres, _ = self.network(frames)
        pictures = [Image.fromarray(frame).resize((320, 320)) for frame in frames.cpu().numpy()]
        for index, kind in (chances > 0.5).nonzero().tolist():
            place = (centres[index, kind] * 320).tolist()
            ImageDraw.Draw(pictures[index]).text(
                place, self.world.kinds[kind], anchor="mm", stroke_width=1, stroke_fill=0
            )
        return strip(pictures)


def _distorted(picture: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Other renderers and other models' pictures differ in sharpness and tone; a detector must not mind."""
    if rng.random() < 0.2:
        side = int(rng.integers(90, FRAME))
        picture = picture.resize((side, side), Image.Resampling.BILINEAR).resize(picture.size, Image.Resampling.BICUBIC)
    if rng.random() < 0.5:
        gain, gamma = rng.uniform(0.88, 1.12) * rng.uniform(0.97, 1.03, (3, 1)), rng.uniform(0.88, 1.12)
        curves = 255 * gain * np.linspace(0, 1, 256) ** gamma
        picture = picture.point(curves.clip(0, 255).round().astype(int).ravel().tolist())
    return picture
