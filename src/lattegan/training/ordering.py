"""The phase that learns depth order from the frames: where two objects overlap, whose colour shows?"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch
from torch.nn import functional as F

from lattegan.config import Schedule
from lattegan.data.dialogue import TrueTurn
from lattegan.data.prepared import Split
from lattegan.images import to_signed
from lattegan.networks.painter import Depth, Objects, Painter
from lattegan.training.patches import as_objects
from lattegan.training.phase import Batch, Losses, Phase
from lattegan.world import Thing, World

_SIDE = 16  # pixels compared along each side of an overlap


@torch.no_grad()
def overlaps(painter: Painter, split: Split, world: World, turns: Sequence[TrueTurn]) -> list[tuple[Thing, Thing]]:
    """Pairs of objects as (in front, behind)."""
    found = []
    size = torch.tensor(world.size)[:, None]
    for turn in (turn for turn in turns if len(turn.things) > 1):
        things = list(turn.things.values())
        objects = as_objects(things, world)
        pairs = torch.tensor(list(combinations(range(len(things)), 2)))
        boxes = painter.geometry(objects).sort(1).values.clamp(0, 0.9999)[pairs]  # (P, 2 objects, 2 corners, 2)
        first, last = boxes[:, :, 0].amax(1), boxes[:, :, 1].amin(1)
        touching = ((last - first) > 0.25 * (boxes[:, :, 1] - boxes[:, :, 0]).amin(1)).all(1)
        if not touching.any():
            continue
        pairs = pairs[touching]
        pixels = (
            torch.lerp(first[touching, :, None], last[touching, :, None], torch.linspace(0, 1, _SIDE)) * size
        ).long()
        both = Objects(*(values[pairs.flatten()] for values in objects))
        places = ((pixels + 0.5) / size).repeat_interleave(2, 0)
        colour, alpha = (
            x.unflatten(0, (-1, 2)) for x in painter(both, painter.styles[painter.look_of(both), 0], *places.unbind(1))
        )
        frame = torch.from_numpy(np.array(split.picture(turn.after)))
        true = to_signed(frame[pixels[:, 1, :, None], pixels[:, 0, None]].float()).permute(0, 3, 1, 2)
        errors = (colour - true[:, None]).abs().amax(2)
        votes = ((errors < 0.12) & (errors.flip(1) > 0.2) & (alpha > 0.9).all(1)).sum((2, 3))
        for (a, b), (for_a, for_b) in zip(pairs.tolist(), votes.tolist(), strict=True):
            if max(for_a, for_b) >= 2 + 4 * min(for_a, for_b):
                found.append((things[a], things[b]) if for_a > for_b else (things[b], things[a]))
    return found


class Ordering(Phase):
    network: Depth

    def __init__(self, schedule: Schedule, world: World, pairs: Sequence[tuple[Thing, Thing]]) -> None:
        self.schedule, self.network = schedule, Depth(world)
        self.count = len(pairs)
        self.objects = as_objects([thing for pair in pairs for thing in pair], world)

    def batch(self, rng: np.random.Generator) -> Batch:
        chosen = (2 * rng.integers(self.count, size=(self.schedule.batch, 1)) + np.arange(2)).ravel()
        return {name: values[chosen] for name, values in self.objects._asdict().items()}

    def losses(self, batch: Batch, progress: float) -> Losses:
        front, behind = self.network(Objects(**batch)).view(-1, 2).unbind(1)
        return {"order": F.softplus(behind - front).mean(), "prior": 3e-6 * self.network.by_kind.square().sum()}
