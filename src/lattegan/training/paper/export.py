"""The two graphs of a model of the paper's family: text.onnx and generate.onnx. Weights are stored in 16 bits."""

import math
from collections.abc import Sequence

import numpy as np
import onnx
import torch
from torch import Tensor, nn

from lattegan.images import to_levels, to_signed
from lattegan.networks.paper.fusion import Text
from lattegan.networks.paper.generator import Generator
from lattegan.networks.paper.spectral import fold
from lattegan.networks.paper.text import RecurrentText
from lattegan.paper_config import PaperConfig
from lattegan.training.export import shrink, to_onnx
from lattegan.training.paper.reading import Encoder
from lattegan.training.phase import tensors

# PyTorch's exporter cannot follow packed sequences, and ONNX's own GRU takes their lengths.
_RECURRENT = """
<ir_version: 10, opset_import: ["" : 18]>
text (int64[1, T, L] ids) => (float[1, D] sentence, float[1, 1, D] words) {{
    first = Constant <value = int64[1] {{0}}> ()
    second = Constant <value = int64[1] {{1}}> ()
    rows = Constant <value = int64[3] {{-1, 1, {width}}}> ()
    turns = Squeeze (ids, first)
    marks = Sign (turns)
    counts = ReduceSum <keepdims = 0> (marks, second)
    lengths = Cast <to = 6> (counts)
    by_word = Transpose (turns)
    vectors = Gather (embedding, by_word)
    "", ends = GRU <hidden_size = {half}, direction = "bidirectional", linear_before_reset = 1>
        (vectors, sW, sR, sB, lengths)
    by_turn = Transpose <perm = [1, 0, 2]> (ends)
    joined = Reshape (by_turn, rows)
    mixed = MatMul (joined, linear)
    said = Add (mixed, offset)
    "", state = GRU <hidden_size = {width}, linear_before_reset = 1> (said, dW, dR, dB)
    words = LayerNormalization (state, scale, shift)
    sentence = Squeeze (words, second)
}}
"""


def _gru_weights(gru: nn.GRU, prefix: str) -> dict[str, Tensor]:
    def gates(name: str) -> Tensor:
        """PyTorch's order is reset, update, new, and ONNX's is update, reset, new."""
        both = torch.stack([getattr(gru, f"{name}_l0{way}") for way in ("", "_reverse")[: 1 + gru.bidirectional]])
        return both.unflatten(1, (3, -1))[:, [1, 0, 2]].flatten(1, 2)

    bias = torch.cat([gates("bias_ih"), gates("bias_hh")], dim=1)
    return {f"{prefix}W": gates("weight_ih"), f"{prefix}R": gates("weight_hh"), f"{prefix}B": bias}


@torch.no_grad()
def _export_recurrent(text: RecurrentText) -> bytes:
    width = text.linear.in_features
    offset = text.batch_norm.eval()(torch.zeros(1, width))  # in eval mode it is affine, and joins the linear layer
    weights = {
        "embedding": text.embedding.weight,
        "linear": text.batch_norm(text.linear.weight.T) - offset,
        "offset": offset,
        "scale": text.layer_norm.weight,
        "shift": text.layer_norm.bias,
        **_gru_weights(text.sentence, "s"),
        **_gru_weights(text.dialogue, "d"),
    }
    model = onnx.parser.parse_model(_RECURRENT.format(width=width, half=width // 2))
    model.graph.initializer.extend(
        onnx.numpy_helper.from_array(np.ascontiguousarray(value.detach()), name) for name, value in weights.items()
    )
    shrink(model.graph, math.inf)
    return model.SerializeToString()


def export_text(encoder: Encoder) -> dict[str, bytes]:
    """From the tokeniser's arrays for one turn to the sentence vector (1, D) and the word memory (1, L, D)."""
    network = encoder.network
    if isinstance(network, RecurrentText):
        return {"text.onnx": _export_recurrent(network)}

    def read(*tokens: Tensor) -> Sequence[Tensor]:
        text = network(*tokens)
        return text.sentence, text.words[:, text.real[0].nonzero()[:, 0]]

    example = tensors(**encoder.tokenise([[["a", "b"], ["c", "d"]]]))
    files = {"text.onnx": to_onnx(read, [network], example, dict.fromkeys(example, 1), math.inf)}
    return files | ({"tokenizer.json": encoder.pieces.encode()} if encoder.pieces else {})


def export_generator(generator: Generator, config: PaperConfig) -> dict[str, bytes]:
    """From an 8-bit frame to the next. This folds the generator's spectral norm, in place."""
    fold(generator)

    def generate(frame: Tensor, sentence: Tensor, words: Tensor, z: Tensor, jitter: Tensor) -> Sequence[Tensor]:
        text = Text(sentence, words, torch.ones_like(words[..., 0], dtype=torch.bool))
        picture = generator(to_signed(frame.float()).permute(0, 3, 1, 2), text, z, jitter).picture
        return [to_levels(picture).to(torch.uint8).permute(0, 2, 3, 1)]

    inputs = {
        "frame": torch.zeros(1, config.canvas, config.canvas, 3, dtype=torch.uint8),
        "sentence": torch.zeros(1, config.text.width),
        "words": torch.zeros(1, 3, config.text.width),
        "z": torch.zeros(1, config.generator.noise),
        "jitter": torch.zeros(1, config.generator.condition),
    }
    return {"generate.onnx": to_onnx(generate, [generator], inputs, {"words": 1}, math.inf)}
