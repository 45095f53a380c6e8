"""Named starting points for `lattegan train`."""

from typing import NamedTuple

from lattegan.config import CompactConfig, Config, DetectorConfig
from lattegan.errors import LatteganError


class Preset(NamedTuple):
    summary: str
    config: Config


PRESETS = {
    "compact": Preset("Plan with the Latte module, paint, and gate in pixels.", CompactConfig()),
    "detector": Preset("The detector and localiser that scores pictures.", DetectorConfig()),
}


def preset(name: str) -> Config:
    if name not in PRESETS:
        raise LatteganError(f"no preset named '{name}'; there are {', '.join(PRESETS)}")
    return PRESETS[name].config
