"""Whether the relations that an i-CLEVR instruction states hold in a picture. Only scoring reads the grammar."""

import re
from collections.abc import Sequence

from lattegan.data.camera import to_floor
from lattegan.models.detector import Sighting

_ADDITION = re.compile(r"add an? (\w+ \w+) (.*)")
_RELATION = re.compile(r"(?:(behind|in front of)|on the (left|right) of) (?:it|the (\w+ \w+))(?: on the (left|right))?")


def stated_relations(
    instructions: Sequence[str], seen: Sequence[Sighting], kinds: Sequence[str]
) -> list[tuple[str, bool]]:
    """For one dialogue, each stated (axis, whether it holds on the floor). One about an unseen object does not."""
    results, latest = [], ""
    for instruction, sighting in zip(instructions, seen, strict=True):
        if not (addition := _ADDITION.fullmatch(instruction.lower())):
            continue
        places = {kinds[thing.kind]: to_floor(thing.x, thing.y) for thing in sighting.things()}
        for depth, side, other, later_side in _RELATION.findall(addition[2]):
            new, old = places.get(addition[1]), places.get(other or latest)
            for name, axis, word, ahead in (
                ("left-right", 0, side or later_side, "right"),
                ("front-behind", 1, depth, "behind"),
            ):
                if word:
                    results.append((name, bool(new and old and (new[axis] > old[axis]) == (word == ahead))))
        latest = addition[1]
    return results
