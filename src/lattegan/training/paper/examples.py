"""Single turns of a split, as the paper trains on them, and the phase that draws batches of them."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from lattegan.data.edits import transitions
from lattegan.data.prepared import Split
from lattegan.images import FRAME, to_signed
from lattegan.paper_config import Epochs
from lattegan.text.context import Context
from lattegan.text.words import split_words
from lattegan.training.phase import Batch, Phase, tensors


class Examples:
    """Row n of each array belongs to turn n of the split."""

    def __init__(self, split: Split, canvas: int) -> None:
        self.split, self.canvas = split, canvas
        spoken = [[split_words(turn.instruction) for turn in dialogue.turns] for dialogue in split.dialogues]
        self.contexts: list[Context] = [turns[: count + 1] for turns in spoken for count in range(len(turns))]
        self.frames = np.array([(turn.before, turn.after) for turn in split.turns])
        self.added, self.present = np.zeros((2, len(self), len(split.world.kinds)), np.float32)
        self.places = np.full((len(self), 2), 0.5, np.float32)  # the mean centre of what was added
        for row, step in enumerate(transitions(split.dialogues)):
            self.present[row, [thing.kind for thing in step.turn.things.values()]] = 1
            if new := [step.turn.things[identity] for identity in step.added]:
                self.added[row, [thing.kind for thing in new]] = 1
                self.places[row] = sum(thing.x for thing in new) / len(new), sum(thing.y for thing in new) / len(new)

    def __len__(self) -> int:
        return len(self.contexts)

    def picture(self, frame: int) -> Image.Image:
        picture = self.split.picture(frame) if self.canvas > FRAME else Image.fromarray(self.split.frames[frame])
        return picture.resize((self.canvas, self.canvas), Image.Resampling.BILINEAR)

    @cached_property
    def blank(self) -> Batch:
        return {"blank": to_signed(torch.from_numpy(np.array(self.picture(0))).float()).permute(2, 0, 1)[None]}

    def pairs(self, rows: Sequence[int] | np.ndarray) -> Batch:
        """The source and target frames in -1..1, channels last. They are copies, free to be changed."""
        pixels = np.array([[self.picture(frame) for frame in frames] for frames in self.frames[rows].T.tolist()])
        source, target = to_signed(torch.from_numpy(pixels).float()).permute(0, 1, 4, 2, 3)
        return {"source": source, "target": target}


class TurnPhase(Phase):
    """A batch only names its turns and a seed for each, so any way of dividing it gives the same samples."""

    divisible = True

    def __init__(self, settings: Epochs, examples: Examples) -> None:
        self.schedule, self.examples = settings.over(len(examples)), examples

    def batch(self, rng: np.random.Generator) -> Batch:
        size, count = self.schedule.batch, len(self.examples)
        rows = rng.choice(count, size, replace=size > count)
        return tensors(rows=rows, seeds=rng.integers(2**63, size=size))


def prefixed(prefix: str, arrays: dict[str, np.ndarray]) -> Batch:
    return {prefix + name: value for name, value in tensors(**arrays).items()}


def under(prefix: str, batch: Batch) -> dict[str, Tensor]:
    """The inverse of `prefixed`."""
    return {name.removeprefix(prefix): value for name, value in batch.items() if name.startswith(prefix)}
