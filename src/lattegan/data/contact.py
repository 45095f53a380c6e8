"""A contact sheet: a few dialogues, one to a row, each picture over its instruction."""

from collections.abc import Iterable, Iterator
from itertools import islice

from PIL import Image

from lattegan.data.dialogue import Dialogue, Step
from lattegan.data.prepared import Split
from lattegan.images import strip

_ROWS, _TURNS, _WIDTH = 8, 5, 200


def first_dialogues(split: Split) -> Iterator[Dialogue]:
    for dialogue in (dialogue for dialogue in split.stream() if dialogue.turns):
        steps = [Step(turn.instruction, split.picture(turn.after)) for turn in dialogue.turns[:_TURNS]]
        yield Dialogue(dialogue.name, steps, split.picture(dialogue.turns[0].before))


def contact_sheet(dialogues: Iterable[Dialogue], blank: Image.Image) -> Image.Image:
    size = _WIDTH, max(1, min(2 * _WIDTH, round(_WIDTH * blank.height / blank.width)))
    pictures, captions = [], []
    for dialogue in islice(dialogues, _ROWS):
        cells = [Step(dialogue.name, dialogue.start or blank), *dialogue.steps[:_TURNS]]
        cells += [Step("", Image.new("RGB", size, "white"))] * (1 + _TURNS - len(cells))
        pictures += [cell.picture.resize(size) for cell in cells]
        captions += [cell.instruction for cell in cells]
    return strip(pictures or [blank], captions, columns=1 + _TURNS)
