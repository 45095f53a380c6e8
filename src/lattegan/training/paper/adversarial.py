"""Eq. 13-22: the generator against the discriminator, on true source frames."""

from collections.abc import Iterable
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn

from lattegan.networks.paper.fusion import Text
from lattegan.networks.paper.generator import make_discriminator
from lattegan.networks.paper.spectral import normalised_once
from lattegan.training import objectives
from lattegan.training.checkpoint import Record
from lattegan.training.paper.examples import Examples, prefixed, under
from lattegan.training.paper.explaining import Explaining
from lattegan.training.paper.generating import Generating, Model
from lattegan.training.paper.warming import reconstruction_loss
from lattegan.training.phase import Batch, Losses, Update, tensors


def adam(parameters: Iterable[Any], rate: float) -> torch.optim.Optimizer:
    """Appendix B."""
    return torch.optim.Adam(parameters, rate, (0.0, 0.9), fused=True)


class Adversarial(Generating):
    """Each step updates the discriminator, and then the generator against the updated one, on the same fakes."""

    def __init__(self, examples: Examples, model: Model, explaining: Explaining | None = None) -> None:
        super().__init__(model.config.gan, examples, model)
        self.settings, self.explaining = model.config.gan, explaining
        self.judge = make_discriminator(model.config, examples.added.shape[1])
        self.beta = self.settings.auxiliary if examples.added.shape[1] else 0.0

    def updates(self, device: torch.device) -> list[Update]:
        settings, generator, text = self.settings, self.network.to(device).generator, self.network.text
        if self.explaining:
            self.explaining.network.to(device)
        judging = [adam(self.judge.to(device).parameters(), settings.discriminator_rate), *self._text_optimisers()]
        rest = [weight for name, weight in generator.named_parameters() if not name.startswith("encoder.")]
        groups = [{"params": generator.encoder.parameters(), "lr": settings.encoder_rate}, {"params": rest}]
        return [
            Update(nn.ModuleList([self.judge, text]), judging, self.discriminator_losses),
            Update(generator, [adam(groups, settings.rate)], self.losses),
        ]

    def _text_optimisers(self) -> list[torch.optim.Optimizer]:
        """Only GeNeVA-GAN's text encoder is still learning, and it learns through the discriminator."""
        settings, weights = self.config.text, dict(self.network.text.named_parameters())
        if not weights:
            return []
        dialogue = [weights.pop(name) for name in list(weights) if name.startswith(("dialogue.", "layer_norm."))]
        groups: list[dict[str, Any]] = [
            {"params": dialogue, "lr": settings.dialogue_rate},
            {"params": [*weights.values()]},
        ]
        optimiser = torch.optim.Adam(groups, settings.sentence_rate, fused=True)

        def clip(*_: Any) -> None:
            for group in optimiser.param_groups:
                nn.utils.clip_grad_norm_(group["params"], settings.clip)

        optimiser.register_step_pre_hook(clip)
        return [optimiser]

    def pace(self, record: Record) -> float:
        return 1.0

    def batch(self, rng: np.random.Generator) -> Batch:
        batch = super().batch(rng)
        penalised = np.full(self.schedule.batch, rng.integers(self.settings.penalty_every) == 0)
        return batch | {"others": batch["rows"].roll(1)} | tensors(penalised=penalised)

    def load(self, piece: Batch) -> Batch:
        rows = piece["rows"].numpy()
        batch = super().load(piece) | prefixed("wrong/", self.network.feed(piece["others"].numpy()))
        batch |= tensors(added=self.examples.added[rows], present=self.examples.present[rows])
        if self.settings.gamma and piece["penalised"][0]:  # as a key, so that no device is asked for its value
            batch["penalised"] = piece["penalised"]
        if self.settings.reconstruction:
            batch |= self.examples.blank
        if self.explaining:
            batch |= self.explaining.words([self.examples.contexts[row] for row in rows])
        return batch

    def _fake(self, batch: Batch, text: Text) -> Batch:
        made = self.generate(batch, text)
        return {"fake": made.picture, "kl": objectives.gaussian_kl(made.mean, made.log_variance)}

    def discriminator_losses(self, batch: Batch, progress: float) -> Losses:
        """Eq. 15 and 21."""
        text, judge = self.read(batch), self.judge
        batch |= {f"read/{name}": part.detach() for name, part in text._asdict().items()}
        # The generator's update reuses this pass, unless pieces are taken one by one to save memory.
        with torch.set_grad_enabled(self.pieces == 1):
            batch |= self._fake(batch, text)
        target = batch["target"].detach().requires_grad_("penalised" in batch)
        with normalised_once(judge):
            # The real target goes alone, so that the penalty's second derivative covers no other picture.
            real, fake, source = (judge.encode(one) for one in (target, batch["fake"].detach(), batch["source"]))
            # A wrong pair differs from the real one only in the projection, so it needs no pass of its own.
            sentences = torch.stack([text.sentence, self.read(batch, "wrong/").sentence])
            on_real = judge.judge_change(real[-1] - source[-1], sentences)
            on_fake = judge.judge_change(fake[-1] - source[-1], text.sentence)
            right, wrong = on_real.score.float()
            losses = {"d_global": objectives.global_discriminator_loss(right, on_fake.score.float(), wrong)}
            if judge.local:
                pixels = (judge.judge_pixels(features).float() for features in (real, fake))
                losses["d_local"] = objectives.local_discriminator_loss(*pixels)
        if self.beta:
            verdicts = (on_real, on_fake) if self.settings.auxiliary_on_fakes else (on_real,)
            losses["d_auxiliary"] = torch.stack([self._auxiliary(v.added, batch["added"]) for v in verdicts]).sum()
        losses["penalty"] = right.new_zeros(())
        if target.requires_grad:
            gamma = self.settings.gamma * self.settings.penalty_every
            losses["penalty"] = objectives.gradient_penalty(right, target, gamma)
        return losses

    def _auxiliary(self, logits: Tensor, kinds: Tensor) -> Tensor:
        return self.beta * objectives.auxiliary_loss(logits.float(), kinds)

    def losses(self, batch: Batch, progress: float) -> Losses:
        """Eq. 19 and 22, on a batch that `discriminator_losses` has seen."""
        settings, judge = self.settings, self.judge
        text = Text(**under("read/", batch))
        if self.pieces > 1:
            batch |= self._fake(batch, text)
        fake, kl = batch.pop("fake"), batch.pop("kl")
        with torch.no_grad(), normalised_once(judge):
            source = judge.encode(batch["source"])[-1]
            with torch.enable_grad():
                features = judge.encode(fake)
                verdict = judge.judge_change(features[-1] - source, text.sentence)
                pixels = judge.judge_pixels(features).float() if judge.local else None
        losses = {"g_adversarial": objectives.generator_loss(verdict.score.float(), pixels), "kl": settings.kl * kl}
        if self.beta:
            losses["g_auxiliary"] = self._auxiliary(verdict.added, batch[settings.target])
        if settings.reconstruction:
            frames = (batch[name] for name in ("source", "target", "blank"))
            losses["reconstruction"] = settings.reconstruction * reconstruction_loss(fake, *frames)
        if self.explaining:
            losses["explained"] = self.config.explainer.weight * self.explaining.explain(batch, fake)
        return losses
