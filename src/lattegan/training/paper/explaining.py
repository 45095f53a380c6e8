"""SSCR's first phase: the explainer learns from true frames."""

from collections.abc import Sequence

import torch
from torch import Tensor

from lattegan.networks.paper.explainer import Explainer
from lattegan.paper_config import PaperConfig
from lattegan.text.context import Context
from lattegan.text.words import Vocabulary, padded
from lattegan.training.paper.examples import Examples, TurnPhase
from lattegan.training.phase import Batch, Losses, Update, tensors


class Explaining(TurnPhase):
    def __init__(self, config: PaperConfig, examples: Examples, vocabulary: Vocabulary) -> None:
        super().__init__(config.explainer, examples)
        self.vocabulary = vocabulary
        self.network = Explainer(len(vocabulary), config.canvas, config.explainer.width)

    def updates(self, device: torch.device) -> list[Update]:
        adam = torch.optim.Adam(self.network.to(device).parameters(), self.schedule.rate, fused=True)
        return [Update(self.network, [adam], self.losses)]

    def words(self, contexts: Sequence[Context]) -> Batch:
        encode = self.vocabulary.encode
        histories = [encode([word for turn in context[:-1] for word in turn]) for context in contexts]
        return tensors(history=padded(histories), said=padded([encode(context[-1]) for context in contexts]))

    def load(self, piece: Batch) -> Batch:
        rows = piece["rows"].numpy()
        return self.examples.pairs(rows) | self.words([self.examples.contexts[row] for row in rows])

    def explain(self, batch: Batch, target: Tensor) -> Tensor:
        """How badly `target` is explained by the batch's instruction."""
        return self.network(batch["source"], target, batch["history"], batch["said"])

    def losses(self, batch: Batch, progress: float) -> Losses:
        return {"tokens": self.explain(batch, batch["target"])}

    def freeze(self) -> None:
        # cuDNN's GRU has no backward pass in eval mode, and nothing else here depends on the mode.
        self.network.requires_grad_(False).train()
