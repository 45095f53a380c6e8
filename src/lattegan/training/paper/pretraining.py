"""Eq. 12: tuning the text encoder to predict the next frame's features."""

import math
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional as F

from lattegan.errors import LatteganError
from lattegan.networks.paper.text import PretrainingFusion
from lattegan.paper_config import PaperConfig
from lattegan.training import objectives
from lattegan.training.checkpoint import Record
from lattegan.training.optimisers import update_average
from lattegan.training.paper.examples import Examples, TurnPhase, prefixed, under
from lattegan.training.paper.reading import Encoder
from lattegan.training.phase import Batch, Losses, Update, tensors
from lattegan.training.ranks import Ranks

_STRIDE = 16
_PLACE_WEIGHT = 3.0


def image_features(name: str) -> nn.Module:
    """f_image: a frozen ImageNet network, as far as a sixteenth of the side. It is fed -1..1 pixels as they are."""
    if not name:
        return nn.Sequential(nn.AvgPool2d(_STRIDE // 2), nn.PixelUnshuffle(2))
    import timm

    try:
        stages = timm.create_model(name, pretrained=True, features_only=True, out_indices=[3])
    except (OSError, RuntimeError, ValueError) as error:
        raise LatteganError(f"cannot load {name}; to train without it, pass --set 'pretrain.images=\"\"'") from error
    stages.register_forward_hook(lambda module, inputs, outputs: outputs[0])
    return stages.eval().requires_grad_(False)


class Predictor(nn.Module):
    checked_loss: Tensor  # on the val split, when last measured

    def __init__(self, text: nn.Module, fusion: nn.Module, labels: nn.Module | None) -> None:
        super().__init__()
        self.text, self.fusion, self.labels = text, fusion, labels
        self.register_buffer("checked_loss", torch.tensor(torch.finfo().max))


class Pretraining(TurnPhase):
    """The result is the epoch with the lowest loss on `held_out`, or the last one if there is no such split."""

    network: Predictor

    def __init__(self, config: PaperConfig, examples: Examples, held_out: Examples | None, encoder: Encoder) -> None:
        super().__init__(config.pretrain, examples)
        self.settings, self.held_out, self.encoder = config.pretrain, held_out, encoder
        self.features = image_features(self.settings.images)
        _, channels, side, _ = self.features(examples.pairs([0])["source"]).shape
        fusion = PretrainingFusion(channels, side, config.text.width, self.settings.width)
        labels = nn.Linear(config.text.width, 2 + examples.added.shape[1]) if self.settings.labels else None
        self.network = Predictor(encoder.network, fusion, labels)

    def updates(self, device: torch.device) -> list[Update]:
        self.features.to(device)
        if self.settings.optimiser == "muon":
            return super().updates(device)
        network = self.network.to(device)
        rest = [weight for name, weight in network.named_parameters() if not name.startswith("text.")]
        groups: list[dict[str, Any]] = [
            {"params": network.text.parameters(), "lr": self.settings.encoder_rate},
            {"params": rest},
        ]
        return [Update(network, [torch.optim.Adam(groups, self.settings.rate, fused=True)], self.losses)]

    def pace(self, record: Record) -> float:
        return super().pace(record) if self.settings.optimiser == "muon" else 1.0

    def load(self, piece: Batch) -> Batch:
        return self._load(self.examples, piece["rows"].numpy())

    def _load(self, examples: Examples, rows: np.ndarray) -> Batch:
        text = prefixed("text/", self.encoder.tokenise([examples.contexts[row] for row in rows]))
        return examples.pairs(rows) | text | tensors(added=examples.added[rows], places=examples.places[rows])

    def losses(self, batch: Batch, progress: float) -> Losses:
        with torch.no_grad():
            source, target = self.features(torch.cat([batch["source"], batch["target"]])).float().chunk(2)
        text = self.network.text(**under("text/", batch))
        losses = {"features": objectives.pretraining_loss(self.network.fusion(source, text), target)}
        if self.network.labels:
            read, weight = self.network.labels(text.sentence).float(), self.settings.labels
            losses["kinds"] = weight * objectives.auxiliary_loss(read[:, 2:], batch["added"])
            losses["place"] = weight * _PLACE_WEIGHT * F.mse_loss(read[:, :2] / 4 + 0.5, batch["places"])
        return losses

    def keep(self, result: nn.Module, record: Record, ranks: Ranks) -> None:
        if record.progress < 1 and record.step % math.ceil(len(self.examples) / self.schedule.batch):
            return
        (loss,) = ranks.largest(self._held_out_loss(self.held_out, ranks) if self.held_out else -record.step)
        self.network.checked_loss.fill_(loss)
        if loss < result.get_buffer("checked_loss"):
            update_average(result, self.network, 0.0)

    @torch.no_grad()
    def _held_out_loss(self, examples: Examples, ranks: Ranks) -> float:
        rows = np.arange(min(len(examples), self.settings.checked))
        size = math.ceil(self.schedule.batch / self.pieces / ranks.count)
        self.network.eval()
        total = torch.zeros((), device=ranks.device)
        for part in np.array_split(rows, math.ceil(len(rows) / size))[ranks.index :: ranks.count]:
            total += sum(self.losses(ranks.place(self._load(examples, part)), 1.0).values()) * len(part)
        self.network.train()
        ranks.add_up([total])
        return total.item() / len(rows)
