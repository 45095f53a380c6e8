"""The phase that trains the planner by likelihood, one edit after another, on the true scenes."""

from collections.abc import Sequence

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from lattegan.config import PlannerSettings
from lattegan.data.edits import Transition
from lattegan.images import FRAME, strip
from lattegan.networks.grids import cell_weights
from lattegan.networks.planner import Planner, Scene, Text
from lattegan.plan import BINS, CHANGE, GLIMPSE, KEEP, MARGIN, REMOVE, SPAN, pack_aged
from lattegan.text.words import MARKERS, START, UNKNOWN, Vocabulary, padded, split_words
from lattegan.training.labels import mirrored, trait_loss
from lattegan.training.phase import Batch, Losses, Phase, tensors
from lattegan.world import World, pack

_STRIDE = FRAME // GLIMPSE


class Planning(Phase):
    network: Planner
    schedule: PlannerSettings

    def __init__(
        self,
        settings: PlannerSettings,
        world: World,
        vocabulary: Vocabulary,
        frames: np.ndarray,
        steps: Sequence[Transition],
    ) -> None:
        self.schedule, self.world, self.vocabulary, self.frames = settings, world, vocabulary, frames
        self.network = Planner(settings, len(vocabulary), len(world.kinds), world.trait_counts)
        self.steps, self.texts = steps, [split_words(step.turn.instruction) for step in steps]
        self.swaps = dict(zip(world.mirror_words, reversed(world.mirror_words), strict=True))
        # The very longest turns are left out: padding to them would double the cost of training.
        by_length = np.argsort([len(words) for words in self.texts], kind="stable")
        self.by_length = by_length[: len(steps) - len(steps) // 100]

    def _pick(self, rng: np.random.Generator) -> np.ndarray:
        """Turns of similar length, so that little of a batch is padding. Each turn is equally likely overall."""
        ranks = np.abs(rng.random() + rng.uniform(-0.06, 0.06, self.schedule.batch))
        return self.by_length[(np.minimum(ranks, 2 - ranks) * len(self.by_length)).astype(int)]

    def _words(self, index: int, mirror: bool, rng: np.random.Generator) -> list[int]:
        words = self.texts[index]
        if mirror:
            words = [self.swaps.get(word, word) for word in words]
        if rng.random() < 0.3:  # users leave the speaker markers out
            words = [word for word in words if word not in MARKERS]
        return self.vocabulary.encode(words)

    def batch(self, rng: np.random.Generator) -> Batch:
        texts, glimpses, scenes, fates = [], [], [], []
        owners, edits, stages, altered = [], [], [], []
        adds = np.zeros((self.schedule.batch, len(self.world.kinds)))
        for row, index in enumerate(self._pick(rng)):
            step, mirror = self.steps[index], bool(self.swaps) and rng.random() < 0.5
            before, after = (
                {identity: mirrored(thing, self.world) if mirror else thing for identity, thing in things.items()}
                for things in (step.before, step.turn.things)
            )
            texts.append(self._words(index, mirror, rng))
            glimpses.append(
                self.frames[step.turn.before, _STRIDE // 2 :: _STRIDE, _STRIDE // 2 :: _STRIDE][
                    :, :: -1 if mirror else 1
                ]
            )
            stage = {identity: (thing, step.ages[identity]) for identity, thing in before.items()}
            scenes.append(list(stage.values()))
            changed, added = step.changed, step.added
            fates += [CHANGE if i in changed else KEEP if i in after else REMOVE for i in before]
            adds[row, [after[identity].kind for identity in added]] = 1
            stage = {identity: entry for identity, entry in stage.items() if identity in after}
            # Drawing places edits in this same order: by kind, each seeing those before it.
            for identity in sorted(changed + added, key=lambda identity: after[identity].kind):
                owners.append(row)
                edits.append([after[identity]])
                stages.append(list(stage.values()))
                altered += [other == identity for other in stage]
                stage[identity] = (after[identity], 0)
        ids = padded(texts)
        ids[(ids > START) & (rng.random(ids.shape) < self.schedule.word_dropout)] = UNKNOWN
        arrays = {"ids": ids, "glimpses": np.stack(glimpses), "adds": adds, "fates": np.array(fates, np.int64)}
        arrays |= pack_aged(scenes, self.world)
        if edits:
            staged = pack_aged(stages, self.world)
            marks = np.zeros_like(staged["real"])
            marks[staged["real"]] = altered
            arrays |= {"owners": np.array(owners), "changed": marks}
            arrays |= {f"stage_{name}": array for name, array in staged.items()}
            arrays |= {f"edit_{name}": array[:, 0] for name, array in pack(edits, self.world).items()}
        return tensors(**arrays)

    def _place(self, text: Text, batch: Batch) -> tuple[Tensor, Tensor]:
        owners, stage = batch["owners"], Scene(*(batch[f"stage_{name}"] for name in Scene._fields))
        text = Text(*(part.index_select(0, owners) for part in text))
        return self.network.place(text, stage, batch["glimpses"][owners], batch["edit_kinds"], batch["changed"])

    def losses(self, batch: Batch, progress: float) -> Losses:
        text, size = self.network.read(batch["ids"]), len(batch["ids"])
        adds, fates = self.network.decide(text, Scene(*(batch[name] for name in Scene._fields)))
        nothing = adds.new_zeros(())
        losses = {
            "what": F.binary_cross_entropy_with_logits(adds, batch["adds"], reduction="sum") / size,
            "fates": 0.5 * F.cross_entropy(fates[batch["real"]], batch["fates"], reduction="sum") / size,
            "where": nothing,
            "traits": nothing,
        }
        if "owners" in batch:
            places, traits = self._place(text, batch)
            targets = cell_weights((batch["edit_centres"] + MARGIN) / SPAN, BINS)
            losses["where"] = F.cross_entropy(places.flatten(1), targets, reduction="sum") / size
            losses["traits"] = 0.5 * trait_loss(traits, batch["edit_traits"], self.world.trait_counts).sum() / size
        return losses

    def sheet(self, batch: Batch) -> Image.Image | None:
        """Where the planner wants each edit, in red over the canvas."""
        if "owners" not in batch:
            return None
        places = self._place(self.network.read(batch["ids"]), batch)[0][:10]
        heat = (255 * (places - places.amax((1, 2), keepdim=True)).exp()).to("cpu", torch.uint8).numpy()
        names = {index: word for word, index in self.vocabulary.ids.items()}
        pictures, captions = [], []
        inside = (MARGIN / SPAN * BINS,) * 2 + ((1 + MARGIN) / SPAN * BINS,) * 2
        for wish, owner, kind in zip(heat, batch["owners"], batch["edit_kinds"], strict=False):
            picture = Image.fromarray(batch["glimpses"][owner].cpu().numpy()).resize(self.world.size)
            picture.paste("red", mask=Image.fromarray(wish).resize(self.world.size, box=inside))
            pictures.append(picture)
            captions.append(
                f"[{self.world.kinds[kind]}] " + " ".join(names.get(i, "") for i in batch["ids"][owner].tolist())
            )
        return strip(pictures, captions)
