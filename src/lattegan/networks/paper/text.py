"""f_text in its three forms, and f_fusion of Eq. 12. The inputs are the arrays of `text.context`."""

import torch
from torch import Tensor, nn
from torch.nn.utils.rnn import pack_padded_sequence

from lattegan.networks.latte import SourceTargetAttention
from lattegan.networks.paper.fusion import PlainSynthesis, Text
from lattegan.networks.transformer import TextEncoder
from lattegan.text.words import PADDING


def memory_of(current: Tensor) -> Tensor:
    """The tokens that Eq. 5 reads: the first, whose state is the sentence vector, and the instruction's."""
    return (current > 0) | (torch.arange(current.shape[1], device=current.device) == 0)


class BertText(nn.Module):
    def __init__(self, bert: nn.Module) -> None:
        super().__init__()
        self.bert = bert

    def forward(self, ids: Tensor, current: Tensor, real: Tensor) -> Text:
        states = self.bert(input_ids=ids, token_type_ids=current, attention_mask=real).last_hidden_state
        return Text(states[:, 0], states, memory_of(current))


class SmallText(nn.Module):
    """The compact model's text encoder, in which a word has one vector in the instruction and another in history."""

    def __init__(self, words: int, width: int, layers: int) -> None:
        super().__init__()
        self.words = words
        self.encoder = TextEncoder(torch.zeros(2 * words, 1), 2 * words, width, layers)
        self.encoder.meaning.requires_grad_(False)  # there are no pretrained meanings to read

    def forward(self, ids: Tensor, current: Tensor, real: Tensor) -> Text:
        _, states = self.encoder(ids + self.words * current, real, None)
        return Text(states[:, 0], states, memory_of(current))


def last_state(gru: nn.GRU, inputs: Tensor, real: Tensor) -> Tensor:
    """(B, L, D) -> (B, directions x hidden), with no padding read."""
    _, state = gru(pack_padded_sequence(inputs, real.sum(1).cpu(), batch_first=True, enforce_sorted=False))
    return state.transpose(0, 1).flatten(1)


class RecurrentText(nn.Module):
    """GeNeVA-GAN's: a bidirectional GRU over each turn's words, and a GRU over the turns."""

    def __init__(self, vectors: Tensor, learned: bool, width: int) -> None:
        super().__init__()
        self.embedding = nn.Embedding.from_pretrained(vectors, freeze=not learned)
        self.sentence = nn.GRU(vectors.shape[1], width // 2, batch_first=True, bidirectional=True)
        self.linear, self.batch_norm = nn.Linear(width, width, bias=False), nn.BatchNorm1d(width)
        self.dialogue, self.layer_norm = nn.GRU(width, width, batch_first=True), nn.LayerNorm(width)

    def forward(self, ids: Tensor) -> Text:
        spoken = ids[..., 0] != PADDING  # (B, turns)
        said = ids[spoken]
        vectors = self.batch_norm(self.linear(last_state(self.sentence, self.embedding(said), said != PADDING)))
        turns = vectors.new_zeros(*spoken.shape, vectors.shape[1]).index_put((spoken,), vectors)
        state = self.layer_norm(last_state(self.dialogue, turns, spoken))
        return Text(state, state[:, None], spoken[:, :1])


class Recalled(nn.Module):
    """Stands for a frozen encoder whose output was stored."""

    def forward(self, words: Tensor, real: Tensor) -> Text:
        return Text(words[:, 0], words, real)


class PretrainingFusion(nn.Module):
    """f_fusion: one-head attention from learned positions, and a residual gate, under batch norm."""

    def __init__(self, channels: int, side: int, text: int, width: int) -> None:
        super().__init__()
        self.positions = nn.Parameter(torch.randn(1, channels, side, side))
        self.attention = SourceTargetAttention(channels, text, width, 1, nn.BatchNorm2d)
        self.synthesis = PlainSynthesis(channels, channels + width, nn.BatchNorm2d, 3, hidden=width)

    def forward(self, h: Tensor, text: Text) -> Tensor:
        return self.synthesis(h, torch.cat([h, self.attention(h + self.positions, text.words, text.real)], dim=1))
