"""The phase that labels unlabelled data: each turn's changed pixels are an object, and its words say of which kind.

A patch alone is a poor guide to its kind, since light, angle and neighbours vary. So a network predicts the patch
from the words and the place, and what it predicts at one common place is clustered.
"""

from dataclasses import replace

import numpy as np
import torch
from PIL import Image
from torch import Tensor, nn

from lattegan.config import DiscoverySettings
from lattegan.data.dialogue import TrueDialogue
from lattegan.data.prepared import Split
from lattegan.errors import LatteganError
from lattegan.images import FRAME, changed_pixels, to_signed
from lattegan.networks.transformer import TextEncoder
from lattegan.text.words import PADDING, Vocabulary, padded, split_words
from lattegan.training.phase import Batch, Losses, Phase
from lattegan.world import Thing, World

_CHANGED = 8  # levels
_SIDE, _WIDTH = 16, 48


class PatchGuesser(nn.Module):
    def __init__(self, words: int) -> None:
        super().__init__()
        self.text = TextEncoder(torch.zeros(words, 1), words, _WIDTH, layers=1)
        self.place = nn.Linear(2, _WIDTH)
        self.guess = nn.Sequential(nn.Linear(2 * _WIDTH, 192), nn.SiLU(), nn.Linear(192, _SIDE * _SIDE * 4))

    def forward(self, ids: Tensor, centres: Tensor) -> Tensor:
        code = self.text(ids, ids != PADDING, None)[1][:, 0]
        # Noise makes the code costly to use, so it keeps only what the place cannot tell.
        code = code + self.training * 0.7 * torch.randn_like(code)
        return self.guess(torch.cat([code, self.place(8 * (centres - 0.5))], dim=1))


class Discovery(Phase):
    network: PatchGuesser
    schedule: DiscoverySettings

    def __init__(self, settings: DiscoverySettings, split: Split) -> None:
        self.schedule, self.split = settings, split
        self.turns, centres, reaches = [], [], []
        for turn in split.turns:
            points = np.argwhere(changed_pixels(split.frames[turn.before], split.frames[turn.after], _CHANGED))[:, ::-1]
            if len(points):
                self.turns.append(turn)
                centres.append(points.mean(0) + 0.5)
                reaches.append(np.ptp(points, axis=0) / 2 + 1)
        if not self.turns:
            raise LatteganError("no turn of the training split changes its picture")
        reach = np.percentile(reaches, 75, axis=0)
        self.centres = torch.tensor(np.array(centres) / FRAME, dtype=torch.float32)
        self.patches = torch.from_numpy(np.stack([self._patch(i, centre, reach) for i, centre in enumerate(centres)]))
        vocabulary = Vocabulary.gather((turn.instruction for turn in self.turns), 1)
        self.ids = torch.from_numpy(padded([vocabulary.encode(split_words(t.instruction)[:100]) for t in self.turns]))
        self.network = PatchGuesser(len(vocabulary))

    def _patch(self, index: int, centre: np.ndarray, reach: np.ndarray) -> np.ndarray:
        """The changed pixels' colours, and the mask of them."""
        before, after = (self.split.frames[frame] for frame in self.turns[index][1:3])
        mask = changed_pixels(before, after, _CHANGED)[..., None]
        picture = Image.fromarray(np.dstack([np.where(mask, after, 128), 255 * mask]).astype(np.uint8), "CMYK")
        box = tuple(np.r_[centre - reach, centre + reach].round().astype(int).tolist())
        return np.asarray(picture.crop(box).resize((_SIDE, _SIDE), Image.Resampling.BILINEAR)).ravel()

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = rng.integers(len(self.turns), size=self.schedule.batch)
        return {"ids": self.ids[chosen], "centres": self.centres[chosen], "patches": self.patches[chosen]}

    def losses(self, batch: Batch, progress: float) -> Losses:
        return {
            "patch": (self.network(batch["ids"], batch["centres"]) - to_signed(batch["patches"].float())).abs().mean()
        }

    @torch.no_grad()
    def label(self) -> tuple[World, list[TrueDialogue]]:
        """The training dialogues with the discovered objects in place of any labels, and their world."""
        common = self.centres.median(0).values
        looks = torch.cat([self.network(ids, common.expand(len(ids), 2)) for ids in self.ids.split(512)])
        kinds = cluster(looks, self.schedule.kinds)
        found = {
            turn.after: Thing(kind, *centre)
            for turn, kind, centre in zip(self.turns, kinds.tolist(), self.centres.tolist(), strict=True)
        }
        dialogues = []
        for dialogue in self.split.dialogues:
            things: dict[int, Thing] = {}
            turns = []
            for turn in dialogue.turns:
                things = things | ({turn.after: found[turn.after]} if turn.after in found else {})
                turns.append(turn._replace(things=things))
            dialogues.append(TrueDialogue(dialogue.name, turns))
        names = tuple(f"object {kind + 1}" for kind in range(int(kinds.max()) + 1))
        return replace(self.split.world, kinds=names, traits={}, scales=(1.0,), mirror_words=()), dialogues


def cluster(points: Tensor, most: int) -> Tensor:
    """A cluster number for each point: k-means from far-apart seeds, and then overlapping clusters are merged."""
    nearest, seeds = torch.full((len(points),), torch.inf), [0]
    for _ in range(most - 1):
        nearest = nearest.minimum((points - points[seeds[-1]]).norm(dim=1))
        seeds.append(int(nearest.argmax()))
    means = points[seeds]
    for _ in range(10):
        members = torch.cdist(points, means).argmin(1).unique(return_inverse=True)[1]
        means = torch.stack([points[members == index].mean(0) for index in range(int(members.max()) + 1)])
    while len(means) > 1:
        # Two clusters are one if, along the line between their means, no gap parts them.
        along = points @ means.T
        gaps = torch.cdist(means, means).square()
        spread = torch.stack(
            [
                (own[:, [index]] - own).std(0, correction=0)
                for index in range(len(means))
                for own in [along[members == index]]
            ]
        )
        overlap = ((spread + spread.T + 1e-3) / (gaps + 1e-9)).fill_diagonal_(0)
        first, second = divmod(int(overlap.argmax()), len(means))
        if overlap[first, second] < 0.25:
            break
        members = torch.where(members == second, first, members).unique(return_inverse=True)[1]
        means = torch.stack([points[members == index].mean(0) for index in range(len(means) - 1)])
    return members
