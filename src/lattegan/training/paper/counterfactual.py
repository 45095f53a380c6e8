"""SSCR's last phase: the generator follows instructions that nobody gave, judged by the explainer alone."""

import re
from collections.abc import Sequence

import numpy as np
import torch

from lattegan.text.context import Tokeniser
from lattegan.text.words import Vocabulary, split_words
from lattegan.training.checkpoint import Record
from lattegan.training.paper.adversarial import adam
from lattegan.training.paper.examples import Examples, prefixed
from lattegan.training.paper.explaining import Explaining
from lattegan.training.paper.generating import Generating, Model
from lattegan.training.phase import Batch, Losses, Update

_RELATIONS = (("left", "right"), ("behind", "in front of"), ("above", "below"), ("top", "bottom"))


class Swaps:
    """Exchanges objects, colours and relations for others of their sort that the data also speaks of."""

    def __init__(self, kinds: Sequence[str], vocabulary: Vocabulary) -> None:
        names = [split_words(kind) for kind in kinds]
        # Names of one length, such as "red cube", have a sort for each word.
        sorts = list(zip(*names, strict=True)) if len(set(map(len, names))) == 1 else [tuple(map(" ".join, names))]
        self._others: dict[str, list[str]] = {}
        for sort in (*sorts, *_RELATIONS):
            known = sorted({phrase for phrase in sort if all(word in vocabulary.ids for word in phrase.split())})
            self._others |= {phrase: [p for p in known if p != phrase] for phrase in known if len(known) > 1}
        longest_first = sorted(self._others, key=lambda phrase: -len(phrase))
        self._pattern = re.compile(rf"\b({'|'.join(map(re.escape, longest_first)) or '(?!)'})\b")

    def __call__(self, words: Sequence[str], rng: np.random.Generator) -> list[str]:
        """One phrase that can be swapped is, and each of the others with even chance."""
        parts = self._pattern.split(" ".join(words))
        places = rng.permutation(range(1, len(parts), 2))
        for place in places[: 1 + rng.binomial(max(len(places) - 1, 0), 0.5)]:
            parts[place] = rng.choice(self._others[parts[place]])
        return "".join(parts).split()


class Counterfactual(Generating):
    def __init__(self, examples: Examples, model: Model, explaining: Explaining, tokenise: Tokeniser) -> None:
        super().__init__(model.config.counterfactual, examples, model)
        self.explaining, self.tokenise = explaining, tokenise
        self.swap = Swaps(examples.split.world.kinds, explaining.vocabulary)

    def updates(self, device: torch.device) -> list[Update]:
        self.explaining.network.to(device)
        optimiser = adam(self.network.to(device).generator.parameters(), self.schedule.rate)
        self.network.text.requires_grad_(False)
        return [Update(self.network, [optimiser], self.losses)]

    def pace(self, record: Record) -> float:
        return 1.0

    def load(self, piece: Batch) -> Batch:
        contexts = []
        for row, seed in zip(piece["rows"].tolist(), piece["seeds"].tolist(), strict=True):
            *history, said = self.examples.contexts[row]
            contexts.append([*history, self.swap(said, np.random.default_rng([seed, 1]))])
        return super().load(piece) | prefixed("text/", self.tokenise(contexts)) | self.explaining.words(contexts)

    def losses(self, batch: Batch, progress: float) -> Losses:
        return {"explained": self.explaining.explain(batch, self.generate(batch, self.read(batch)).picture)}
