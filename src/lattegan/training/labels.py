"""What several phases do with object labels."""

from collections.abc import Sequence

from torch import Tensor
from torch.nn import functional as F

from lattegan.world import Thing, World


def labels_of(world: World) -> str:
    return ", ".join(["each object's kind", "position", *world.traits])


def mirrored(thing: Thing, world: World) -> Thing:
    flip = world.trait_index("flip")
    traits = tuple(1 - value if index == flip else value for index, value in enumerate(thing.traits))
    return Thing(thing.kind, 1 - thing.x, thing.y, traits)


def trait_loss(logits: Tensor, traits: Tensor, counts: Sequence[int]) -> Tensor:
    """Cross-entropy, summed over the traits: logits (N, sum of counts), traits (N, T) -> (N,)."""
    parts = logits.split(list(counts), dim=-1) if counts else ()
    terms = (F.cross_entropy(part, traits[:, index], reduction="none") for index, part in enumerate(parts))
    return sum(terms, logits.new_zeros(len(logits)))
