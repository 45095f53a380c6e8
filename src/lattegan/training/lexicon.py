"""Word meanings distilled from a pretrained text encoder into a small fixed table."""

from itertools import islice
from pathlib import Path

import safetensors.torch
import torch
from torch import Tensor

from lattegan.errors import LatteganError
from lattegan.files import write_atomically
from lattegan.text.spelling import english_words
from lattegan.text.words import Vocabulary

_WORDS, _WIDTH = 22_000, 96


def common_words() -> list[str]:
    return list(islice(english_words(), _WORDS))


@torch.no_grad()
def word_meanings(vocabulary: Vocabulary, model: str, cache: Path) -> Tensor:
    """(ids, width): the leading principal components of each word's embedding, with unit variance overall."""
    if not model:
        return torch.zeros(len(vocabulary), 1)
    if cache.exists():
        return safetensors.torch.load_file(cache)["meanings"]
    from transformers import AutoModel, AutoTokenizer
    from transformers.utils import logging

    logging.disable_progress_bar()

    try:
        tokenizer, encoder = AutoTokenizer.from_pretrained(model), AutoModel.from_pretrained(model).eval()
    except (OSError, ValueError) as error:
        raise LatteganError(f"cannot load {model}; to train without it, pass --set 'planner.lexicon=\"\"'") from error
    words = list(vocabulary.ids)
    pieces, sums = tokenizer(words)["input_ids"], torch.zeros(len(words), encoder.config.hidden_size)
    lengths = torch.tensor([len(one) for one in pieces])
    with torch.autocast("cpu", enabled=torch.cpu._is_avx512_bf16_supported()):
        for length in lengths.unique():  # words of one length need no padding
            for rows in (lengths == length).nonzero()[:, 0].split(256):
                sums[rows] = encoder(torch.tensor([pieces[row] for row in rows])).last_hidden_state.float().sum(1)
    unit = torch.nn.functional.normalize(sums)
    unit -= unit.mean(0)
    reduced = unit @ torch.linalg.eigh(unit.T @ unit).eigenvectors[:, -_WIDTH:]
    meanings = torch.nn.functional.pad(reduced / reduced.std(), (0, 0, len(vocabulary) - len(words), 0))
    write_atomically(cache, safetensors.torch.save({"meanings": meanings}))
    return meanings
