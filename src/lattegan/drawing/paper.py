"""The paper's family as a backend: each turn repaints the whole canvas from the last picture and the dialogue."""

import io
import json
import os
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import NormalDist
from typing import Any

import numpy as np
from PIL import Image

from lattegan.drawing.backend import Outcome
from lattegan.images import data_url, from_data_url, open_picture
from lattegan.models.folder import ModelFolder
from lattegan.text.context import HISTORY, tokeniser
from lattegan.text.words import MARKERS, Vocabulary


@dataclass(frozen=True)
class Page:
    picture: Image.Image  # of the size that the drawing started with
    frame: Image.Image  # the same at the model's size, so that no resampling builds up over the turns
    history: tuple[tuple[str, ...], ...] = ()


def truncated_normal(rng: np.random.Generator, size: int, bound: float) -> np.ndarray:
    """The truncation trick: standard normal numbers, given that each lies within `bound`."""
    normal = NormalDist()
    tail = max(normal.cdf(-bound), 1e-12)
    return np.array([normal.inv_cdf(share) for share in rng.uniform(tail, 1 - tail, size)], np.float32)


class PaperBackend:
    def __init__(self, folder: ModelFolder) -> None:
        self._settings = settings = json.loads(folder.read("paper.json"))
        self.vocabulary = Vocabulary(settings["words"])
        self.blank = open_picture(io.BytesIO(folder.read("blank.png")))
        pieces = folder.read("tokenizer.json").decode() if settings["encoder"] == "bert" else ""
        self._tokenise = tokeniser(settings["encoder"], self.vocabulary, settings["tokens"], pieces)
        asked = os.environ.get("OMP_NUM_THREADS", "")
        threads = int(asked) if asked.isdecimal() else 0  # 0 is every core
        self._text, self._generate = folder.session("text", threads), folder.session("generate", threads)

    def start(self, picture: Image.Image | None) -> Page:
        picture = picture or self.blank
        return Page(picture, picture.resize(self.blank.size, Image.Resampling.BILINEAR))

    def dump(self, state: Page) -> dict[str, Any]:
        frame = None if state.frame.size == state.picture.size else data_url(state.frame)
        return {"history": [" ".join(turn) for turn in state.history], "frame": frame}

    def restore(self, picture: Image.Image, stored: dict[str, Any]) -> Page:
        frame = from_data_url(str(stored["frame"])) if stored["frame"] else picture
        if frame.size != self.blank.size:
            raise ValueError("its frame is not of the model's size")
        return Page(picture, frame, tuple(tuple(str.split(turn)) for turn in stored["history"]))

    def follow(self, state: Page, words: Sequence[str], rng: np.random.Generator, count: int) -> list[Outcome]:
        known, settings = self.vocabulary.ids, self._settings
        if MARKERS[0] in known and words[0] not in MARKERS:  # it was trained on text that names its speaker
            words = [MARKERS[0], *words]
        history = (*state.history, tuple(words))[-HISTORY:]
        sentence, memory = self._text.run(None, self._tokenise([history]))
        inputs = {"frame": np.asarray(state.frame)[None], "sentence": sentence, "words": memory}
        outcomes = []
        for _ in range(count):
            inputs["z"] = truncated_normal(rng, settings["noise"], settings["truncation"])[None]
            inputs["jitter"] = rng.standard_normal((1, settings["condition"]), np.float32)
            frame = Image.fromarray(self._generate.run(None, inputs)[0][0])
            outcomes.append(Outcome(Page(frame.resize(state.picture.size, Image.Resampling.BICUBIC), frame, history)))
        return outcomes
