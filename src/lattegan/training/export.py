"""Turning trained networks into the small ONNX graphs of a model folder."""

import logging
import warnings
from collections.abc import Callable, Mapping, Sequence

import numpy as np
import onnx
import torch
from onnx import helper, numpy_helper
from torch import Tensor, nn

from lattegan.images import FRAME, to_levels
from lattegan.networks.detector import Detector
from lattegan.networks.painter import STYLES, Depth, Objects, Painter
from lattegan.networks.planner import Planner, Scene, Text
from lattegan.plan import GLIMPSE, pack_aged
from lattegan.world import Thing, World

OWNERS = "owners."  # starts the name of each weight in a graph, before its owner's number
_HALF_FROM, _BYTE_FROM = 1024, 300_000  # weights in a tensor from which it is stored in 16 and in 8 bits
_GROUP = 32  # 8-bit weights share a scale in runs of this many
_CLEAR = 0.012  # opacity this near 0 or 1 is rounded to it, so that a layer has no haze


class _Graph(nn.Module):
    def __init__(self, function: Callable[..., Sequence[Tensor]], owners: Sequence[nn.Module]) -> None:
        super().__init__()
        self.function, self.owners = function, nn.ModuleList(owners)

    def forward(self, *inputs: Tensor) -> tuple[Tensor, ...]:
        return tuple(self.function(*inputs))


def to_onnx(
    function: Callable[..., Sequence[Tensor]],
    owners: Sequence[nn.Module],
    inputs: Mapping[str, Tensor],
    varying: Mapping[str, int],
    byte_from: float = _BYTE_FROM,
) -> bytes:
    """Export `function`, whose weights are in `owners`. `varying` names each input's axis of changing length."""
    shapes = tuple({varying[name]: torch.export.Dim.DYNAMIC} if name in varying else None for name in inputs)
    for talker in ("torch.onnx", "onnx_ir", "onnxscript"):
        logging.getLogger(talker).setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        program = torch.onnx.export(
            _Graph(function, owners).eval(),
            tuple(inputs.values()),
            input_names=list(inputs),
            dynamic_shapes=(shapes,),
            dynamo=True,
            optimize=False,
            verbose=False,
        )
        assert program is not None
        # As inputs, the weights are not folded into other tensors, so `--init` can find them by name.
        weights = [value for name, value in program.model.graph.initializers.items() if name.startswith(OWNERS)]
        program.model.graph.inputs.extend(weights)
        program.optimize()
        del program.model.graph.inputs[len(inputs) :]
    model = program.model_proto
    graph = model.graph
    for part in (graph, *graph.node, *graph.input, *graph.output, *graph.value_info, *graph.initializer):
        del part.metadata_props[:]  # stack traces, with the paths of the machine that exported
    shrink(graph, byte_from)
    return model.SerializeToString()


def shrink(graph: onnx.GraphProto, byte_from: float) -> None:
    """Store weights in fewer bits. The runtime widens them again once, as it loads the graph."""
    nodes = []
    for tensor in list(graph.initializer):
        name, weights = tensor.name, numpy_helper.to_array(tensor)
        if weights.dtype != np.float32 or weights.size < _HALF_FROM or np.abs(weights).max() > 6e4:
            continue
        graph.initializer.remove(tensor)
        if weights.size < byte_from or weights.size % _GROUP:
            stored = {"half": weights.astype(np.float16)}
            nodes.append(helper.make_node("Cast", [f"{name}.half"], [name], to=onnx.TensorProto.FLOAT))
        else:
            runs = weights.reshape(-1, _GROUP)
            scales = (np.abs(runs).max(1, keepdims=True) / 127 + 1e-6).astype(np.float16)
            stored = {
                "bytes": (runs / scales).round().clip(-127, 127).astype(np.int8),
                "scales": scales,
                "shape": np.array(weights.shape),
            }
            nodes += [
                *(
                    helper.make_node("Cast", [f"{name}.{part}"], [f"{name}.{part}.wide"], to=onnx.TensorProto.FLOAT)
                    for part in ("bytes", "scales")
                ),
                helper.make_node("Mul", [f"{name}.bytes.wide", f"{name}.scales.wide"], [f"{name}.runs"]),
                helper.make_node("Reshape", [f"{name}.runs", f"{name}.shape"], [name]),
            ]
        graph.initializer.extend(numpy_helper.from_array(array, f"{name}.{part}") for part, array in stored.items())
    nodes += graph.node
    graph.ClearField("node")
    graph.node.extend(nodes)


def stored_weights(content: bytes) -> dict[str, Tensor]:
    """The weights in a graph that `to_onnx` wrote, widened again, by their owner's number and their own name."""
    arrays = {one.name: numpy_helper.to_array(one) for one in onnx.load_from_string(content).graph.initializer}
    weights = {}
    for name, array in arrays.items():
        stem, _, part = name.rpartition(".")
        if part == "half":
            weights[stem] = array.astype(np.float32)
        elif part == "bytes":
            weights[stem] = (array * arrays[f"{stem}.scales"].astype(np.float32)).reshape(arrays[f"{stem}.shape"])
        elif f"{stem}.bytes" not in arrays:
            weights[name] = array
    return {name.removeprefix(OWNERS): torch.tensor(one) for name, one in weights.items() if name.startswith(OWNERS)}


def export_detector(detector: Detector) -> dict[str, bytes]:
    frames = torch.zeros(2, FRAME, FRAME, 3, dtype=torch.uint8)
    return {"detect.onnx": to_onnx(detector, [detector], {"frames": frames}, {"frames": 0})}


def _example_scene(world: World) -> dict[str, Tensor]:
    arrays = pack_aged([[(Thing(0, 0.5, 0.5, (0,) * len(world.traits)), 1)] * 3], world)
    return {name: torch.from_numpy(arrays[name].copy()) for name in Scene._fields}


def export_planner(planner: Planner, world: World) -> dict[str, bytes]:
    def decide(ids: Tensor, *scene: Tensor) -> Sequence[Tensor]:
        text = planner.read(ids)
        adds, fates, becomes, remarks, order = planner.decide(text, Scene(*scene))
        return text.words, text.naming, adds.sigmoid(), fates.softmax(-1), becomes.argmax(-1), remarks.sigmoid(), order

    def place(
        words: Tensor, naming: Tensor, glimpse: Tensor, kind: Tensor, changed: Tensor, *scene: Tensor
    ) -> Sequence[Tensor]:
        text = Text(words, torch.ones_like(words[..., 0], dtype=torch.bool), naming)
        places, traits, crowded, attention = planner.place(text, Scene(*scene), glimpse, kind, changed)
        return places.flatten(1).softmax(1).view_as(places), traits, crowded.sigmoid(), attention

    scene, ids = _example_scene(world), torch.ones(1, 5, dtype=torch.long)
    words, _, naming = (part.detach().contiguous() for part in planner.read(ids))
    glimpse = torch.zeros(1, GLIMPSE, GLIMPSE, 3, dtype=torch.uint8)
    edit = {
        "words": words,
        "naming": naming,
        "glimpse": glimpse,
        "kind": torch.tensor([0]),
        "changed": scene["real"].clone(),
    }
    varying = {"ids": 1, "words": 1, "naming": 2, "changed": 1, **dict.fromkeys(scene, 1)}
    return {
        "decide.onnx": to_onnx(decide, [planner], {"ids": ids, **scene}, varying),
        "place.onnx": to_onnx(place, [planner], edit | scene, varying),
    }


def export_painter(painter: Painter, depth: Depth, world: World) -> dict[str, bytes]:
    def locate(*thing: Tensor) -> Sequence[Tensor]:
        return painter.geometry(Objects(*thing)), depth(Objects(*thing))

    def paint(style: Tensor, columns: Tensor, rows: Tensor, *thing: Tensor) -> Sequence[Tensor]:
        objects = Objects(*thing)
        colour, alpha = painter(objects, painter.styles[painter.look_of(objects), style % STYLES], columns, rows)
        opacity = (alpha[0] - _CLEAR) * (2 / (1 - 2 * _CLEAR)) - 1
        return [to_levels(torch.cat([colour[0], opacity])).to(torch.uint8)]

    thing = {name: value[:, 0].clone() for name, value in _example_scene(world).items() if name in Objects._fields}
    lattice = {"style": torch.tensor([0]), "columns": torch.rand(1, 5), "rows": torch.rand(1, 7)}
    return {
        "locate.onnx": to_onnx(locate, [painter.geometry, depth], thing, {}),
        "paint.onnx": to_onnx(paint, [painter], lattice | thing, {"columns": 1, "rows": 1}),
    }
