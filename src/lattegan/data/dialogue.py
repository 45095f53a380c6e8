"""What every source of data yields."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from PIL import Image

from lattegan.world import Thing, World


@dataclass(frozen=True)
class Step:
    """One turn: the instruction, the true picture after it, and all that the picture holds."""

    instruction: str
    picture: Image.Image
    things: dict[int, Thing] = field(default_factory=dict)  # by an identity that lasts through the dialogue


@dataclass(frozen=True)
class Dialogue:
    name: str
    steps: Sequence[Step]
    start: Image.Image | None = None  # None is the world's blank canvas


@dataclass(frozen=True)
class Source:
    """Dialogues are made on demand, so they can be rendered in parallel and need not fit in memory."""

    world: World
    blank: Image.Image
    splits: dict[str, Sequence[Callable[[], Dialogue]]]
