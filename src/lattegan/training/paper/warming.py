"""A warm start that the paper does not have: the generator learns to reproduce the true frames."""

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional as F

from lattegan.networks.paper.spectral import normalised_once
from lattegan.training.paper.examples import Examples, under
from lattegan.training.paper.generating import Generating, Model
from lattegan.training.paper.reading import Reading
from lattegan.training.phase import Batch, Losses

_DIFFERS = 0.12  # in -1..1; soft shadows and input noise stay below this
_ON_OBJECTS, _ON_CHANGE = 4.0, 12.0  # added to a weight of 1: objects are a small share of the pixels
_OWN_FRAMES_FROM = 0.4  # of the phase; earlier results are too poor to draw on
_QUIET = -7.0  # the augmentor's first log variance


def placement_hints(examples: Examples, reading: Reading) -> np.ndarray:
    """How far each true object lies from where a linear fit to the sentence expects it, in standard deviations.

    An instruction leaves the place open, and a pixel loss would average all the places into nothing. With this in z
    there is one right picture. It is about standard normal, so drawing needs no hint.
    """
    parts = np.array_split(np.arange(len(examples)), -(-len(examples) // 256))
    sentences = np.concatenate([reading.feed(rows)["words"][:, 0] for rows in parts]).astype(np.float64)
    inputs = np.c_[sentences, np.ones(len(sentences))]
    ridge = 1e-3 * len(inputs) * np.eye(inputs.shape[1])
    centred = examples.places - examples.places.mean(0)
    misses = centred - inputs @ np.linalg.solve(inputs.T @ inputs + ridge, inputs.T @ centred)
    return misses / (misses.std(0) + 1e-6)


def _around_differences(first: Tensor, second: Tensor) -> Tensor:
    return F.max_pool2d(((first - second).abs().amax(1, keepdim=True) > _DIFFERS).float(), 3, 1, 1)


def reconstruction_loss(drawn: Tensor, source: Tensor, target: Tensor, blank: Tensor) -> Tensor:
    """L1 on the pixels and on their gradients, heavier on objects and heaviest on what the turn changed."""
    weight = 1 + _ON_OBJECTS * _around_differences(target, blank) + _ON_CHANGE * _around_differences(target, source)
    error = drawn - target
    edges = (error.diff(dim=2).abs() * weight[:, :, 1:]).mean() + (error.diff(dim=3).abs() * weight[..., 1:]).mean()
    return (error.abs() * weight).mean() + edges


class Warming(Generating):
    """A sample is a run of `chain` consecutive turns, so that the generator learns to keep what it drew itself."""

    def __init__(self, examples: Examples, model: Model) -> None:
        self.chain = model.config.warm.chain
        super().__init__(model.config.warm, examples, model)
        with torch.no_grad():  # at unit variance the augmentor's noise would drown the sentence
            model.generator.augmentor.bias[model.config.generator.condition :] = _QUIET

    def load(self, piece: Batch) -> Batch:
        frames, links = self.examples.frames, []
        for step in range(self.chain):
            rows = (piece["rows"] + step) % len(frames)
            link = super().load({"rows": rows, "seeds": piece["seeds"] ^ step})
            link["follows"] = torch.from_numpy(frames[rows.numpy(), 0] == frames[rows.numpy() - 1, 1])
            links.append(link)
        blank = self.examples.blank
        return links[0] | {f"{step}/{name}": v for step, link in enumerate(links) for name, v in link.items()} | blank

    def losses(self, batch: Batch, progress: float) -> Losses:
        total, drawn = torch.zeros(()), None
        with normalised_once(self.network.generator):
            for link in (under(f"{step}/", batch) for step in range(self.chain)):
                source = link["source"]
                if drawn is not None and progress > _OWN_FRAMES_FROM:
                    source = torch.where(link["follows"][:, None, None, None], drawn.detach(), source)
                drawn = self.generate(link | {"source": source}, self.read(link)).picture
                total = total + reconstruction_loss(drawn, link["source"], link["target"], batch["blank"])
        return {"reconstruction": total / self.chain}
