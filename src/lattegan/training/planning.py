"""The phase that trains the planner by likelihood, one edit after another, on the true scenes."""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
import torch
from PIL import Image
from torch import Tensor
from torch.nn import functional as F

from lattegan.config import PlannerSettings
from lattegan.data.edits import fate
from lattegan.data.lessons import Lesson
from lattegan.data.prepared import Frames
from lattegan.images import FRAME, strip
from lattegan.networks.grids import cell_weights
from lattegan.networks.planner import Placement, Planner, Scene, Text
from lattegan.plan import BINS, GLIMPSE, MARGIN, SPAN, UNDATED, Fate, Remark, pack_aged
from lattegan.text.words import MARKERS, UNKNOWN, Vocabulary, padded, split_words
from lattegan.training.labels import mirrored, trait_loss
from lattegan.training.phase import Batch, Losses, Phase, Update, tensors
from lattegan.world import World, pack

_GLIMPSED = slice(FRAME // GLIMPSE // 2, None, FRAME // GLIMPSE)
_REAL = ("turn", "correction")  # the topics that people, or the benchmark's own grammar, wrote
_WHAT = 2.0  # the weight of deciding, beside placing


def _surprise(logits: Tensor, targets: Tensor) -> Tensor:
    return F.binary_cross_entropy_with_logits(logits, targets, reduction="none")


class Planning(Phase):
    """The benchmark's turns come as lessons too, with the topic "turn"."""

    network: Planner
    schedule: PlannerSettings
    restraint = 1.0  # a factor on the rates, which spares the embeddings most

    def __init__(
        self,
        settings: PlannerSettings,
        world: World,
        vocabulary: Vocabulary,
        meanings: Tensor,
        frames: Frames,
        lessons: Sequence[Lesson],
    ) -> None:
        self.schedule, self.world, self.vocabulary, self.frames = settings, world, vocabulary, frames
        self.frequencies = vocabulary.frequencies
        self.network = Planner(settings, meanings, int((self.frequencies > 0).sum()), world)
        self.swaps = dict(zip(world.mirror_words, reversed(world.mirror_words), strict=True))
        by_length = sorted(lessons, key=lambda lesson: lesson.instruction.count(" "))
        # The very longest texts are left out: padding to them would double the cost of training.
        pools = ([one for one in by_length if (one.topic in _REAL) == real] for real in (True, False))
        self.real, self.made_up = (pool[: len(pool) - len(pool) // 100] for pool in pools)

    def updates(self, device: torch.device) -> list[Update]:
        (update,) = super().updates(device)
        words = self.network.text.embedding.weight
        for group in (group for optimiser in update.optimisers for group in optimiser.param_groups):
            group["lr"] *= self.restraint ** (0.3 if any(weight is words for weight in group["params"]) else 1)
        return [update]

    def _pick(self, rng: np.random.Generator) -> list[Lesson]:
        """Real and made-up lessons of similar length, so that little of a batch is padding."""
        made_up = round(self.schedule.batch * self.schedule.lessons) if self.made_up else 0
        ranks = np.abs(rng.random() + rng.uniform(-0.06, 0.06, self.schedule.batch - made_up))
        real = [self.real[int(rank * len(self.real))] for rank in np.minimum(ranks, 2 - ranks)]
        ranks = np.abs(ranks.mean() + rng.uniform(-0.3, 0.3, made_up))
        return real + [self.made_up[int(rank * len(self.made_up))] for rank in np.minimum(ranks, 2 - ranks)]

    def _varied(self, lesson: Lesson, rng: np.random.Generator) -> tuple[list[str], np.ndarray, Lesson]:
        """The words, the glimpse and the scenes. Real turns are few, so they are varied."""
        words, glimpse = split_words(lesson.instruction), self.frames[lesson.frame][_GLIMPSED, _GLIMPSED]
        if lesson.topic not in _REAL:
            return words, glimpse, lesson
        mirror, unmarked, undated = rng.random(3) < (0.5, 0.3, 0.06)
        if mirror and self.swaps:
            words, glimpse = [self.swaps.get(word, word) for word in words], glimpse[:, ::-1]
            before, after = (
                {i: mirrored(t, self.world) for i, t in scene.items()} for scene in (lesson.before, lesson.after)
            )
            lesson = lesson._replace(before=before, after=after)
        if unmarked:  # users leave the speaker markers out
            words = [word for word in words if word not in MARKERS]
        return words, glimpse, lesson._replace(ages=dict.fromkeys(lesson.ages, UNDATED)) if undated else lesson

    def batch(self, rng: np.random.Generator) -> Batch:
        texts, glimpses, lessons = zip(*(self._varied(lesson, rng) for lesson in self._pick(rng)), strict=True)
        scenes, becomes, owners, edits, stages, altered, moves = [], [], [], [], [], [], []
        fates: list[Fate] = []
        sequence: list[tuple[int, int, int]] = []
        adds, remarks = np.zeros((len(lessons), len(self.world.kinds))), np.zeros((len(lessons), len(Remark)))
        for row, (topic, _, _, before, ages, after, remarked, _) in enumerate(lessons):
            scenes.append([(thing, ages[identity]) for identity, thing in before.items()])
            own = {identity: fate(thing, after.get(identity)) for identity, thing in before.items()}
            fates += own.values()
            becomes += [after[i].kind if Fate.CHANGE in own[i] else -1 for i in before]
            adds[row, [thing.kind for identity, thing in after.items() if identity not in before]] = 1
            remarks[row, list(remarked)] = 1
            stage = {identity: (thing, ages[identity]) for identity, thing in before.items() if identity in after}
            # As in drawing: alterations, then additions, each seeing those before it. The labels of a real turn do
            # not say which addition came first, so there it goes by kind, which puts a child before its hat.
            added = [identity for identity in after if identity not in before]
            added = sorted(added, key=lambda identity: after[identity].kind) if topic in _REAL else added
            sequence += [(row, after[first].kind, after[second].kind) for first, second in combinations(added, 2)]
            for identity in [*sorted((i for i in stage if own[i]), key=lambda i: after[i].kind), *added]:
                owners.append(row)
                edits.append([after[identity]])
                stages.append(list(stage.values()))
                altered += [other == identity for other in stage]
                moves.append(own.get(identity) != Fate.CHANGE)
                stage[identity] = (after[identity], 0)
        # A rare word often loses its own vector, and sometimes its meaning too, so that new words are no shock.
        ids = padded([self.vocabulary.encode(words) for words in texts])
        luck, counts = rng.random(ids.shape), self.frequencies[ids]
        arrays = {"ids": np.where(luck < 0.5 / (counts + 3), UNKNOWN, ids), "strange": luck < 60 / (counts + 200)}
        arrays |= {"glimpses": np.stack(glimpses), "adds": adds, "remarks": remarks, **pack_aged(scenes, self.world)}
        arrays |= {"fates": np.array(fates, np.int64), "becomes": np.array(becomes, np.int64)}
        arrays["sequence"] = np.array(sequence, np.int64).reshape(-1, 3)
        if edits:
            staged = pack_aged(stages, self.world)
            marks = np.zeros_like(staged["real"])
            marks[staged["real"]] = altered
            arrays |= {"owners": np.array(owners), "changed": marks, "moves": np.array(moves)}
            arrays |= {f"stage_{name}": array for name, array in staged.items()}
            arrays |= {f"edit_{name}": array[:, 0] for name, array in pack(edits, self.world).items()}
        return tensors(**arrays)

    def _place(self, text: Text, batch: Batch) -> Placement:
        owners, stage = batch["owners"], Scene(*(batch[f"stage_{name}"] for name in Scene._fields))
        text = Text(*(part.index_select(0, owners) for part in text))
        return self.network.place(text, stage, batch["glimpses"][owners], batch["edit_kinds"], batch["changed"])

    def losses(self, batch: Batch, progress: float) -> Losses:
        text, real = self.network.read(batch["ids"], batch["strange"]), batch["real"]
        decided = self.network.decide(text, Scene(*(batch[name] for name in Scene._fields)))
        becomes = F.cross_entropy(decided.becomes[real], batch["becomes"], ignore_index=-1, reduction="sum")
        rows, first, second = batch["sequence"].unbind(1)
        losses = {
            "what": _WHAT * _surprise(decided.adds, batch["adds"]).sum(),
            "fates": _WHAT * (F.cross_entropy(decided.fates[real], batch["fates"], reduction="sum") + becomes),
            "remarks": _WHAT * _surprise(decided.remarks, batch["remarks"][:, : Remark.CROWDED]).sum(),
            "order": 0.3 * F.softplus(decided.order[rows, first] - decided.order[rows, second]).sum(),
            "where": becomes.new_zeros(()),
            "traits": becomes.new_zeros(()),
        }
        if "owners" in batch:
            placed = self._place(text, batch)
            targets = cell_weights((batch["edit_centres"] + MARGIN) / SPAN, BINS)
            where = F.cross_entropy(placed.places.flatten(1), targets, reduction="none")
            crowded = _surprise(placed.crowded, batch["remarks"][batch["owners"], Remark.CROWDED])
            losses["where"] = ((where + crowded) * batch["moves"]).sum()
            losses["traits"] = trait_loss(placed.traits, batch["edit_traits"], self.world.trait_counts).sum()
        return {name: loss / len(real) for name, loss in losses.items()}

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
