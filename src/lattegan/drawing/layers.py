"""The compact model's canvas: a base picture under painted layers. The gate of Eq. 8 is applied to pixels here."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image, ImageChops, ImageFilter

from lattegan.images import Box
from lattegan.models.folder import ModelFolder
from lattegan.plan import UNDATED
from lattegan.world import Thing, pack

_ERASE_MARGIN = 0.012  # of the canvas's width: how far the reader may be off


@dataclass(frozen=True)
class Layer:
    thing: Thing
    style: int
    age: int  # UNDATED for an object that is part of the base picture
    depth: float
    box: Box
    patch: Image.Image  # RGBA, filling the box


@dataclass(frozen=True)
class Canvas:
    base: Image.Image
    layers: tuple[Layer, ...]
    shown: Image.Image  # the picture as it was before `stale` changed
    stale: tuple[Box, ...] = ()

    @cached_property
    def picture(self) -> Image.Image:
        """Only the boxes that were edited are composed again, so every other pixel stays as it was."""
        picture = self.shown.copy() if self.stale else self.shown
        for box in self.stale:
            picture.paste(_compose(self.base, self.layers, box), box)
        return picture


def _meet(a: Box, b: Box) -> bool:
    return a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]


def _compose(base: Image.Image, layers: Iterable[Layer], box: Box) -> Image.Image:
    part = base.crop(box)
    for layer in sorted((layer for layer in layers if _meet(layer.box, box)), key=lambda layer: layer.depth):
        corner = layer.box[0] - box[0], layer.box[1] - box[1]
        if layer.age == UNDATED:  # its own pixels come back over whatever was put behind it
            part.paste(base.crop(layer.box), corner, layer.patch.getchannel("A").point(lambda a: 255 * (a > 160)))
        else:
            part.paste(layer.patch, corner, layer.patch)
    return part


class Brush:
    """Runs the painter."""

    def __init__(self, folder: ModelFolder, blank: Image.Image) -> None:
        self._world, self._blank = folder.world, blank
        self._locate, self._paint = folder.session("locate"), folder.session("paint", threads=4)

    def layer(self, thing: Thing, style: int, age: int, size: tuple[int, int]) -> Layer:
        """Paint at the world's own resolution, and resample for a canvas of another `size`."""
        inputs = {name: array[0] for name, array in pack([[thing]], self._world).items() if name != "real"}
        corners, depth = self._locate.run(None, inputs)
        native = np.array(self._world.size)
        first = np.clip(np.floor(corners[0].min(0) * native), 0, native - 2).astype(int)
        last = np.clip(np.ceil(corners[0].max(0) * native), first + 2, native).astype(int)
        columns, rows = (
            ((np.arange(a, b) + 0.5) / n).astype(np.float32)[None] for a, b, n in zip(first, last, native, strict=True)
        )
        (planes,) = self._paint.run(None, {**inputs, "style": np.array([style]), "columns": columns, "rows": rows})
        patch = Image.merge("RGBA", [Image.fromarray(plane) for plane in planes])
        if size != self._world.size:
            first = (first * np.array(size) / native).round().astype(int)
            last = np.maximum((last * np.array(size) / native).round().astype(int), first + 1)
            patch = patch.resize((last - first).tolist(), Image.Resampling.BICUBIC)
        return Layer(thing, style, age, float(depth[0]), (*first.tolist(), *last.tolist()), patch)

    def edited(self, canvas: Canvas, gone: Sequence[Layer], fresh: Sequence[Layer]) -> Canvas:
        """The canvas one turn on, without the layers `gone` and with the `fresh` ones."""
        kept = [layer for layer in canvas.layers if not any(layer is other for other in gone)]
        base, stale = canvas.base, [layer.box for layer in (*gone, *fresh)]
        for layer in (layer for layer in gone if layer.age == UNDATED):
            base, box = self._erased(base, layer, kept)
            stale.append(box)
        aged = (layer if layer.age == UNDATED else replace(layer, age=layer.age + 1) for layer in kept)
        return Canvas(base, (*aged, *fresh), canvas.picture, tuple(stale))

    def _erased(self, base: Image.Image, layer: Layer, kept: Sequence[Layer]) -> tuple[Image.Image, Box]:
        """Cover an object of the base picture with the blank canvas, and repaint what it hid."""
        reach = max(1, round(_ERASE_MARGIN * base.width))
        left, top = max(layer.box[0] - 2 * reach, 0), max(layer.box[1] - 2 * reach, 0)
        box = left, top, min(layer.box[2] + 2 * reach, base.width), min(layer.box[3] + 2 * reach, base.height)
        hole = _silhouette([layer], box, 0).filter(ImageFilter.BoxBlur(reach)).point(lambda a: min(255, 8 * a))
        others = [replace(other, age=1) for other in kept if other.age == UNDATED]
        hole = ImageChops.subtract(
            hole, _silhouette([other for other in others if other.depth > layer.depth], box, 250)
        )
        base = base.copy()
        base.paste(_compose(self._blank.resize(base.size), others, box), box, hole)
        return base, box


def _silhouette(layers: Iterable[Layer], box: Box, above: int) -> Image.Image:
    mask = Image.new("L", (box[2] - box[0], box[3] - box[1]))
    for layer in layers:
        covered = layer.patch.getchannel("A").point(lambda a: 255 * (a > above))
        mask.paste(255, (layer.box[0] - box[0], layer.box[1] - box[1]), covered)
    return mask
