"""The compact model as a backend: decide on the edits, place them one by one, paint."""

import io
import json
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from lattegan.drawing.backend import Edit, Outcome
from lattegan.drawing.layers import Brush, Canvas, Layer
from lattegan.drawing.placing import central_point, heat_picture, other_point
from lattegan.errors import InstructionError
from lattegan.images import data_url, from_data_url, open_picture, squeeze
from lattegan.models.detector import SavedDetector
from lattegan.models.folder import ModelFolder
from lattegan.plan import GLIMPSE, UNDATED, Fate, Remark, pack_aged
from lattegan.text.words import UNKNOWN, Vocabulary
from lattegan.world import Thing

_REFUSALS = (Remark.UNKNOWN, Remark.MISSING, Remark.IDLE)
_UNEASY, _CRAMPED = 1e-3, 0.04  # chances of "no room" at which relations start to fail, and often do
_FAINT_WISH = 0.1  # with no objection to the text, this much expected change is enough to act on


class Intent(NamedTuple):
    """An edit that is decided, and not yet placed."""

    kind: int
    old: Layer | None = None
    fate: Fate = Fate.MOVE | Fate.CHANGE


class CompactBackend:
    def __init__(self, folder: ModelFolder) -> None:
        self._folder, self.world = folder, folder.world
        self.vocabulary = Vocabulary(json.loads(folder.read("words.json")))
        self.blank = open_picture(io.BytesIO(folder.read("blank.png")))
        self._decide, self._place = folder.session("decide"), folder.session("place")
        self._brush = Brush(folder, self.blank)

    @cached_property
    def _reader(self) -> SavedDetector:
        return SavedDetector(self._folder)

    def start(self, picture: Image.Image | None) -> Canvas:
        if picture is None:
            return Canvas(self.blank, (), self.blank)
        if picture == self.blank:
            return self.start(None)
        (seen,) = self._reader(squeeze(picture)[None])
        return Canvas(picture, tuple(self._brush.layer(t, 0, UNDATED, picture.size) for t in seen.things()), picture)

    def arrange(self, scene: Sequence[tuple[Thing, int]]) -> Canvas:
        """A canvas with the given (object, age) pairs painted on it."""
        layers = [self._brush.layer(thing, 0, age, self.blank.size) for thing, age in scene]
        return self._brush.edited(self.start(None), [], layers)

    def dump(self, state: Canvas) -> dict[str, Any]:
        return {
            "base": None if state.base is self.blank else data_url(state.base),
            "layers": [[*layer.thing, layer.style, layer.age, layer.depth] for layer in state.layers],
        }

    def restore(self, picture: Image.Image, stored: dict[str, Any]) -> Canvas:
        base = from_data_url(stored["base"]) if stored["base"] else self.blank
        if base.size != picture.size:
            raise ValueError("its base picture has another size")
        layers = []
        for kind, x, y, traits, style, age, depth in stored["layers"]:
            limits = zip((kind, *traits), (len(self.world.kinds), *self.world.trait_counts), strict=True)
            if not all(0 <= value < limit for value, limit in limits) or not math.isfinite(x + y + depth):
                raise ValueError("a layer is outside the model's world")
            layer = self._brush.layer(Thing(kind, x, y, tuple(traits)), int(style), int(age), base.size)
            layers.append(replace(layer, depth=depth))
        return Canvas(base, tuple(layers), picture)

    def follow(self, state: Canvas, words: Sequence[str], rng: np.random.Generator, count: int) -> list[Outcome]:
        ids = np.array([self.vocabulary.encode(words)])
        scene = pack_aged([[(layer.thing, layer.age) for layer in state.layers]], self.world)
        encoded, naming, adds, fates, becomes, remarked, order = self._decide.run(None, {"ids": ids, **scene})
        remarks = [Remark(index) for index in np.argsort(-remarked[0]).tolist() if remarked[0, index] > 0.5]
        objections = [remark for remark in remarks if remark in _REFUSALS]
        doubtful = bool(objections or np.mean(ids[0, 1:] == UNKNOWN) > 0.3)
        intents = _intents(state.layers, adds[0], order[0], fates[0], becomes[0], doubtful)
        if not intents:
            raise InstructionError(self._explain(objections[0] if objections else Remark.IDLE, state))
        notes = [self._explain(remark, state, partly=True) for remark in remarks if remark != Remark.IDLE]
        glimpse = np.asarray(state.picture.resize((GLIMPSE, GLIMPSE), Image.Resampling.NEAREST))
        context = {"words": encoded, "naming": naming, "glimpse": glimpse[None]}
        taken: list[list[tuple[float, float]]] = [[] for _ in intents]
        outcomes: list[Outcome] = []
        for _ in range(count):
            outcome = self._carry_out(state, intents, context, notes, taken, rng)
            if all(outcome.edits != earlier.edits for earlier in outcomes):
                outcomes.append(outcome)
        if outcomes[0].edits == tuple(self._edit("change", one.old.thing) for one in intents if one.old):
            raise InstructionError(
                f"That asks for no change that this model can make to the {outcomes[0].edits[0].name}."
            )
        return outcomes

    def _carry_out(
        self,
        state: Canvas,
        intents: list[Intent],
        context: dict[str, np.ndarray],
        notes: list[str],
        taken: list[list[tuple[float, float]]],
        rng: np.random.Generator,
    ) -> Outcome:
        """`taken` holds the points that earlier alternatives gave each intent, and gains this one's."""
        stage = [(layer, layer.age) for layer in state.layers]
        fresh, edits, heats, weights, score = [], [], [], [], 0.0
        for (kind, old, fate), points in zip(intents, taken, strict=True):
            if old and fate == Fate.REMOVE:
                stage = [entry for entry in stage if entry[0] is not old]
                edits.append(self._edit("remove", old.thing))
                continue
            scene = pack_aged([[(layer.thing, age) for layer, age in stage]], self.world)
            changed = np.array([[layer is old for layer, _ in stage] or [False]])
            inputs = {**context, **scene, "kind": np.array([kind]), "changed": changed}
            (chances,), (logits,), (crowded,), (attention,) = self._place.run(None, inputs)
            weights.append(attention[1:])
            if old and Fate.MOVE not in fate:
                point = old.thing.x, old.thing.y
            else:
                points.append(point := other_point(chances, points) if points else central_point(chances))
                heats.append(chances / chances.max())
                score -= math.log1p(crowded / _UNEASY) / 4
                if crowded > _CRAMPED:
                    notes = [
                        *notes,
                        f"There is little room for the {self.world.kinds[kind]} there, so it may not be as you said.",
                    ]
            traits = (
                old.thing.traits
                if old and Fate.CHANGE not in fate
                else tuple(self.world.likeliest_traits(logits).tolist())
            )
            thing = Thing(kind, *point, traits)
            fresh.append(self._brush.layer(thing, old.style if old else int(rng.integers(2**16)), 1, state.base.size))
            stage = [*(entry for entry in stage if entry[0] is not old), (fresh[-1], 0)]
            edits.append(self._edit("add" if not old else "change" if Fate.CHANGE in fate else "move", thing))
        canvas = self._brush.edited(state, [intent.old for intent in intents if intent.old], fresh)
        heat = heat_picture(np.max(heats, axis=0)) if heats else None
        attention = tuple((np.max(weights, axis=0) / (np.max(weights) + 1e-9)).tolist()) if weights else ()
        return Outcome(canvas, tuple(edits), tuple(notes), score, heat, attention)

    def _edit(self, operation: str, thing: Thing) -> Edit:
        return Edit(operation, self.world.kinds[thing.kind], thing.x, thing.y, self.world.named_traits(thing))

    def _explain(self, remark: Remark, state: Canvas, partly: bool = False) -> str:
        subject = "Part of that was left out: it" if partly else "That"
        if remark == Remark.UNKNOWN:
            return f"{subject} asks for something this model cannot draw. It draws: {', '.join(self.world.kinds)}."
        if remark == Remark.MISSING:
            held = ", ".join(self.world.kinds[layer.thing.kind] for layer in state.layers) or "nothing yet"
            return f"{subject} refers to something that is not in the picture, which holds: {held}."
        if remark == Remark.AMBIGUOUS:
            return "More than one object fits that description; the latest was taken."
        if remark == Remark.SEVERAL:
            return "One instruction adds one object of a kind; ask again for another."
        example = f' Try "{self.world.examples[0]}".' if self.world.examples else ""
        return f"That asks for no change that this model can make.{example}"


def _intents(
    layers: Sequence[Layer], adds: np.ndarray, order: np.ndarray, fates: np.ndarray, becomes: np.ndarray, doubtful: bool
) -> list[Intent]:
    """Removals, alterations, and then additions, which is the order that the planner was trained in."""
    fates = fates[: len(layers)]
    touched = 1 - fates[:, Fate.KEEP]
    chosen = np.flatnonzero(touched > 0.5).tolist()
    # "A tree" spreads one addition over three kinds, so the chances are summed before they are counted.
    additions = round(float(adds[adds > 0.02].sum()))
    if not (chosen or additions or doubtful) and adds.sum() + touched.sum() > _FAINT_WISH:
        chosen, additions = ([int(touched.argmax())], 0) if touched.sum() > adds.sum() else ([], 1)
    intents = []
    for index in chosen:
        fate = Fate(int(fates[index, 1:].argmax()) + 1)
        intents.append(
            Intent(int(becomes[index]) if Fate.CHANGE in fate else layers[index].thing.kind, layers[index], fate)
        )
    intents.sort(key=lambda intent: (intent.fate != Fate.REMOVE, intent.kind))
    return intents + [Intent(kind) for kind in sorted(np.argsort(-adds)[:additions].tolist(), key=order.__getitem__)]
