"""Our rendition of i-CLEVR as a source: the scene sampler and the grammar."""

import math
from collections.abc import Mapping
from functools import partial

import numpy as np

from lattegan.data.camera import HEIGHT, WIDTH, project
from lattegan.data.dialogue import Dialogue, Source, Step
from lattegan.data.raytracer import Solid, Stage
from lattegan.data.teaching.solids import APART, SolidTeacher
from lattegan.data.teaching.teacher import make_lessons
from lattegan.world import Thing, World

SHAPES = ("cube", "sphere", "cylinder")
COLOURS = {
    "gray": (87, 87, 87),
    "red": (173, 35, 35),
    "blue": (42, 75, 215),
    "green": (29, 105, 20),
    "brown": (129, 74, 25),
    "purple": (129, 38, 192),
    "cyan": (41, 208, 208),
    "yellow": (255, 238, 51),
}
SPLITS = {"train": 6003, "val": 2000, "test": 2000}
WORLD = World(
    name="iclevr",
    size=(WIDTH, HEIGHT),
    kinds=tuple(f"{colour} {shape}" for shape in SHAPES for colour in COLOURS),
    mirror_words=("left", "right"),
    description="our rendition of i-CLEVR (El-Nouby et al.), made by this project's sampler and ray tracer",
    licence="MIT",
    examples=(
        "Add a red sphere at the center",
        "Add a brown cube behind it on the left",
        "Add a yellow cylinder in front of it on the right and in front of the red sphere on the right",
        "Add a blue sphere behind it on the left and behind the red sphere on the right",
        "Add a green cube in front of it on the left and in front of the brown cube on the right",
    ),
)

_TURNS = 5
_LEVEL = 0.2  # an axis on which two objects differ by less goes unmentioned
_NAMES_LATEST = 0.6  # the chance that "it" is one of a later turn's two references


def _place(rng: np.random.Generator, earlier: list[Solid]) -> tuple[float, float]:
    """Uniform in a 6 x 6 square turned 45 degrees, in view, and clear of the others."""
    while earlier:
        a, b = rng.uniform(-3, 3, 2)
        x, y = (a + b) / math.sqrt(2), (a - b) / math.sqrt(2)
        if 0.04 < project(x, y)[0] < 0.96 and all(math.hypot(x - o.x, y - o.y) > APART for o in earlier):
            return x, y
    return 0.0, 0.0


def _relation(new: Solid, other: Solid, name: str) -> str:
    side, depth = "left" if new.x < other.x else "right", "in front of" if new.y < other.y else "behind"
    if abs(new.x - other.x) < _LEVEL:
        return f"{depth} {name}"
    if abs(new.y - other.y) < _LEVEL:
        return f"on the {side} of {name}"
    return f"{depth} {name} on the {side}"


def _instruction(rng: np.random.Generator, solids: list[Solid], kinds: list[int]) -> str:
    """The words for adding the last of `solids`."""
    new, latest = len(solids) - 1, len(solids) - 2
    if new == 0:
        return f"Add a {WORLD.kinds[kinds[0]]} at the center"
    older = rng.permutation(latest).tolist()
    references = older[:2] if len(older) > 1 and rng.random() > _NAMES_LATEST else [latest, *older[:1]]
    relations = [
        _relation(solids[new], solids[index], "it" if index == latest else f"the {WORLD.kinds[kinds[index]]}")
        for index in references
    ]
    return f"Add a {WORLD.kinds[kinds[new]]} {' and '.join(relations)}"


def solid_of(kind: int, x: float, y: float, angle: float) -> Solid:
    red, green, blue = list(COLOURS.values())[kind % len(COLOURS)]
    return Solid(kind // len(COLOURS), float(x), float(y), float(angle), (red / 255, green / 255, blue / 255))


def sample_scene(rng: np.random.Generator) -> list[tuple[str, int, Solid]]:
    """Each turn's instruction, kind and solid."""
    kinds = rng.choice(len(WORLD.kinds), _TURNS, replace=False).tolist()
    solids: list[Solid] = []
    instructions = []
    for kind in kinds:
        solids.append(solid_of(kind, *_place(rng, solids), rng.uniform(0, math.pi / 2)))
        instructions.append(_instruction(rng, solids, kinds))
    return list(zip(instructions, kinds, solids, strict=True))


def _dialogue(seed: int, split: str, index: int) -> Dialogue:
    rng = np.random.default_rng([seed, list(SPLITS).index(split), index])
    stage, steps = Stage(), []
    things: dict[int, Thing] = {}
    for instruction, kind, solid in sample_scene(rng):
        stage.add(solid)
        things = {**things, len(things): Thing(kind, *project(solid.x, solid.y))}
        steps.append(Step(instruction, stage.picture(), things))
    return Dialogue(f"{split}_{index:06d}", steps)


def iclevr_source(seed: int = 0, sizes: Mapping[str, int] = SPLITS) -> Source:
    splits = {name: [partial(_dialogue, seed, name, index) for index in range(count)] for name, count in sizes.items()}
    return Source(WORLD, Stage().picture(), dict(splits), partial(make_lessons, SolidTeacher(WORLD), seed))
