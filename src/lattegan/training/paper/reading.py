"""Loading a text encoder with its tokeniser, and storing what a frozen one makes of every turn."""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from lattegan.errors import LatteganError
from lattegan.files import staged_folder
from lattegan.networks.paper.text import BertText, Recalled, RecurrentText, SmallText, memory_of
from lattegan.paper_config import TextSettings
from lattegan.text.context import Context, Tokeniser, tokeniser
from lattegan.text.words import Vocabulary
from lattegan.training.phase import tensors
from lattegan.training.ranks import Ranks

_BATCH = 64


class Encoder(NamedTuple):
    network: nn.Module
    tokenise: Tokeniser
    pieces: str = ""  # BERT's tokenizer.json


class Reading(NamedTuple):
    """How the generator's phases get their text: `network(**feed(rows))` is the `Text` of those turns."""

    network: nn.Module
    feed: Callable[[np.ndarray], dict[str, np.ndarray]]


def make_encoder(settings: TextSettings, vocabulary: Vocabulary) -> Encoder:
    pieces = ""
    if settings.encoder == "bert":
        network, pieces = _bert(settings)
    elif settings.encoder == "small":
        network = SmallText(len(vocabulary), settings.width, settings.layers)
    else:
        network = RecurrentText(word_vectors(settings, vocabulary), not settings.glove, settings.width)
    return Encoder(network, tokeniser(settings.encoder, vocabulary, settings.tokens, pieces), pieces)


def _bert(settings: TextSettings) -> tuple[nn.Module, str]:
    from transformers import AutoTokenizer, BertModel

    bert = BertModel.from_pretrained(settings.model, add_pooling_layer=False, use_safetensors=True)
    return BertText(bert), AutoTokenizer.from_pretrained(settings.model).backend_tokenizer.to_str()


def check_bert(settings: TextSettings) -> None:
    from transformers import AutoConfig

    try:
        shape = AutoConfig.from_pretrained(settings.model)
    except (OSError, ValueError) as error:
        raise LatteganError(
            f"cannot load {settings.model}; to train without it, pass --set 'text.encoder=\"small\"'"
        ) from error
    if shape.model_type != "bert":
        raise LatteganError(f"{settings.model} is a {shape.model_type} model, and text.model must be a BERT")
    if shape.hidden_size != settings.width or shape.max_position_embeddings < settings.tokens:
        raise LatteganError(
            f"{settings.model} needs text.width={shape.hidden_size}, "
            f"and text.tokens at most {shape.max_position_embeddings}"
        )


def word_vectors(settings: TextSettings, vocabulary: Vocabulary) -> Tensor:
    """GloVe's vectors if there is a file of them. Any other word gets a random one."""
    vectors = 0.4 * torch.randn(len(vocabulary), settings.word_width)
    if not settings.glove:
        return vectors
    found = 0
    with Path(settings.glove).open(encoding="utf-8", errors="replace") as lines:
        for number, line in enumerate(lines, 1):
            if (word := line.partition(" ")[0]) in vocabulary.ids:
                entry, *values = line.rstrip().rsplit(" ", settings.word_width)
                try:
                    vector = torch.tensor([float(value) for value in values]).view(settings.word_width)
                except (ValueError, RuntimeError) as error:
                    wanted = f"a word and {settings.word_width} numbers (text.word_width)"
                    raise LatteganError(f"{settings.glove}, line {number}: not {wanted}") from error
                if entry == word:  # glove.840B has a few entries with spaces in them
                    vectors[vocabulary.ids[word]], found = vector, found + 1
    if not found:
        raise LatteganError(
            f"{settings.glove} has no vector of {settings.word_width} numbers for any of the data's words"
        )
    return vectors


def live(encoder: Encoder, contexts: list[Context]) -> Reading:
    return Reading(encoder.network, lambda rows: encoder.tokenise([contexts[row] for row in rows]))


def frozen(encoder: Encoder, contexts: list[Context], width: int, folder: Path, ranks: Ranks) -> Reading:
    """Appendix B: every turn's word memory, computed once and kept in `folder` in half precision."""
    with ranks.main_first():
        if not (folder / "starts.npy").exists():
            _store(encoder, contexts, width, folder, ranks)
    starts, stored = np.load(folder / "starts.npy"), np.load(folder / "words.npy", mmap_mode="r")

    def feed(rows: np.ndarray) -> dict[str, np.ndarray]:
        lengths = starts[rows + 1] - starts[rows]
        real = np.arange(lengths.max()) < lengths[:, None]
        return {"words": stored[(starts[rows, None] + np.arange(real.shape[1])) * real], "real": real}

    return Reading(Recalled(), feed)


@torch.no_grad()
def _store(encoder: Encoder, contexts: list[Context], width: int, folder: Path, ranks: Ranks) -> None:
    batches = [
        tensors(**encoder.tokenise(contexts[first : first + _BATCH])) for first in range(0, len(contexts), _BATCH)
    ]
    starts = np.cumsum([0, *(count for batch in batches for count in memory_of(batch["current"]).sum(1).tolist())])
    encoder.network.to(ranks.device).eval()
    with staged_folder(folder, "starts.npy") as stage:
        stored = np.lib.format.open_memmap(stage / "words.npy", "w+", np.float16, (int(starts[-1]), width))
        for first, batch in zip(starts[::_BATCH], batches, strict=False):
            text = encoder.network(**ranks.place(batch))
            words = text.words[text.real].cpu().numpy()
            stored[first : first + len(words)] = words
        stored.flush()
        del stored
        np.save(stage / "starts.npy", starts)
    encoder.network.cpu()
