"""Starting from a saved compact model, for `--init`."""

import io
import json
from collections.abc import Mapping, Sequence

import numpy as np
import torch
from torch import Tensor, nn

from lattegan.data.dialogue import TrueDialogue
from lattegan.data.edits import transitions
from lattegan.data.identities import identified
from lattegan.data.prepared import Split
from lattegan.errors import LatteganError
from lattegan.images import difference, open_picture, squeeze
from lattegan.models.detector import SavedDetector
from lattegan.models.folder import ModelFolder
from lattegan.networks.planner import Planner
from lattegan.text.words import Vocabulary
from lattegan.training.export import stored_weights
from lattegan.world import World

PICTURE_FILES = ("paint.onnx", "locate.onnx", "detect.onnx", "blank.png")
_TRIED, _EXPLAINED = 100, 0.85  # dialogues; the share of their turns whose edit the reader must see


class Parent:
    def __init__(self, model: str) -> None:
        self.folder = ModelFolder(model)
        if self.folder.family != "compact":
            raise LatteganError(f"--init needs a compact model, and {model} holds a {self.folder.family} model")
        self.world = self.folder.world
        self._vocabulary = Vocabulary(json.loads(self.folder.read("words.json")))

    def _weights(self, *graphs: str) -> dict[str, Tensor]:
        stored = (stored_weights(self.folder.read(f"{graph}.onnx")) for graph in graphs)
        return {name.removeprefix("0."): value for weights in stored for name, value in weights.items()}

    def label(self, split: Split, dialogues: Sequence[TrueDialogue]) -> list[TrueDialogue] | None:
        """The dialogues in this model's own terms, or None if they do not show its world."""
        blank = squeeze(open_picture(io.BytesIO(self.folder.read("blank.png"))))
        if np.median(difference(blank, split.frames[0])) > 6:
            return None
        reader = SavedDetector(self.folder)

        def read(dialogue: TrueDialogue) -> TrueDialogue:
            frames = np.stack([split.frames[n] for n in (dialogue.turns[0].before, *(t.after for t in dialogue.turns))])
            seen = [sighting.things() for sighting in reader(frames[1:])]
            start, *scenes = identified(seen, list(frames), bool(dialogue.turns[0].before), exact=False)
            turns = [turn._replace(things=scene) for turn, scene in zip(dialogue.turns, scenes, strict=True)]
            return TrueDialogue(dialogue.name, turns, start)

        first = [read(dialogue) for dialogue in dialogues[:_TRIED]]
        if np.mean([step.before != step.turn.things for step in transitions(first)]) < _EXPLAINED:
            return None
        return first + [read(dialogue) for dialogue in dialogues[_TRIED:]]

    def vocabulary(self, own: Vocabulary) -> Vocabulary:
        """The words of both, so that none is forgotten."""
        old = self._vocabulary.counts
        counts = {word: old.get(word, 0) + own.counts.get(word, 0) for word in old | own.counts}
        return Vocabulary(dict(sorted(counts.items(), key=lambda entry: -entry[1])))

    def _shared_ids(self, vocabulary: Vocabulary) -> tuple[Tensor, Tensor]:
        """Each old word's new and old id, the reserved ones first."""
        reserved = [(index, index) for index in range(len(Vocabulary({})))]
        pairs = reserved + [(vocabulary.ids[word], old) for word, old in self._vocabulary.ids.items()]
        return torch.tensor(pairs)[:, 0], torch.tensor(pairs)[:, 1]

    def meanings(self, vocabulary: Vocabulary, fresh: Tensor) -> Tensor:
        """The old table, with each new word's `fresh` meaning turned onto its axes."""
        old_table, (new, old) = self._weights("decide")["text.meanings"], self._shared_ids(vocabulary)
        table = fresh @ (torch.linalg.pinv(fresh[new]) @ old_table[old])
        table[new] = old_table[old]
        return table

    @torch.no_grad()
    def pass_planner(self, planner: Planner, world: World, vocabulary: Vocabulary) -> None:
        """Rows that belong to a word, a kind or a part of a name go to the same one. The others start afresh."""
        weights, own = self._weights("decide", "place"), planner.state_dict()
        if weights["text.norm.weight"].shape != own["text.norm.weight"].shape:
            raise LatteganError(f"{self.folder.name} has planner.width = {len(weights['text.norm.weight'])}: use that")
        new, old = self._shared_ids(vocabulary)
        table = weights.pop("text.embedding.weight")
        own["text.embedding.weight"][new[old < len(table)]] = table[old[old < len(table)]]
        rows = {"by_kind": (world.kinds, self.world.kinds), "by_part": (world.parts, self.world.parts)}
        for name in [name for name in weights if name in own and name.split(".")[-2:][0] in rows]:
            (ours, theirs), table = rows[name.split(".")[-2]], weights.pop(name)
            for row, label in enumerate(ours):
                if label in theirs:
                    own[name][row] = table[theirs.index(label)]
        _copy_fitting(planner, weights)

    def pass_painter(self, painter: nn.Module) -> None:
        """The generator, without anything that belongs to one look."""
        weights = self._weights("paint")
        _copy_fitting(painter, {name: weights[name] for name in weights if name.startswith(("seed.", "sketch."))})

    def pass_reader(self, reader: nn.Module) -> None:
        weights = self._weights("detect")
        _copy_fitting(reader, {name: weights[name] for name in weights if not name.startswith(("heat.", "kind."))})


@torch.no_grad()
def _copy_fitting(network: nn.Module, weights: Mapping[str, Tensor]) -> None:
    for name, value in network.state_dict().items():
        if name in weights and weights[name].shape == value.shape:
            value.copy_(weights[name])
