"""Named starting points for `lattegan train`."""

from collections.abc import Mapping
from typing import Any, NamedTuple

from lattegan.config import CompactConfig, DetectorConfig, Settings, override
from lattegan.errors import LatteganError
from lattegan.paper_config import PaperConfig

Config = CompactConfig | DetectorConfig | PaperConfig


class Preset(NamedTuple):
    summary: str
    config: Config
    worlds: Mapping[str, Mapping[str, Any]] = {}  # changes that were published for one data set, by its name


def varied(config: Settings, **changes: Any) -> Settings:
    """Such as `varied(PAPER, generator={"width": 32})`."""
    return override(config, changes)


COMPACT, PAPER = CompactConfig(), PaperConfig()
_NO_LATTE = varied(PAPER, generator={"relations": False, "attention": False})
_NEITHER = varied(_NO_LATTE, discriminator={"unet": False})
_GENEVA = varied(
    _NEITHER,
    text={"encoder": "gru", "width": 1024},
    generator={"fusion": "concat", "encoder": "strided", "norm": "batch", "spectral": False, "leak": 0.2},
    discriminator={"projection": 2, "leak": 0.2},
    gan={"batch": 32, "epochs": 200, "ema": 0.0, "encoder_rate": 6e-3, "target": "present", "auxiliary_on_fakes": True},
)
_GENEVA_WORLDS = {"iclevr": {"gan": {"auxiliary": 5.0, "gamma": 2.0}}}
_SMALL = varied(
    PAPER,
    canvas=64,
    text={"encoder": "small", "width": 64, "tokens": 48},
    generator={"width": 16, "latent": 64, "noise": 2, "condition": 16, "heads": 4, "truncation": 0.3},
    discriminator={"width": 8},
    pretrain={"steps": 1000, "rate": 3e-3, "optimiser": "muon", "width": 16, "images": "", "checked": 500, "labels": 1},
    warm={"steps": 4000, "batch": 6, "chain": 2, "hints": True},
    gan={"steps": 200, "batch": 12, "ema": 0.99, "kl": 0.01, "penalty_every": 8, "reconstruction": 1000},
)

PRESETS = {
    "compact": Preset("Plan with the Latte module, paint, and gate in pixels.", COMPACT),
    "compact-no-relations": Preset("The same without Eq. 1-4.", varied(COMPACT, planner={"relations": False})),
    "compact-no-attention": Preset("The same without Eq. 5-7.", varied(COMPACT, planner={"attention": False})),
    "compact-no-discriminator": Preset("The same without sharpening.", varied(COMPACT, sharpen={"steps": 0})),
    "detector": Preset("The detector and localiser that scores pictures.", DetectorConfig()),
    "paper": Preset("LatteGAN as published.", PAPER),
    "paper-no-latte": Preset("Table 2, w/o Latte.", _NO_LATTE),
    "paper-no-unet": Preset("Table 2, w/o TxtCond: no U-Net head.", varied(PAPER, discriminator={"unet": False})),
    "paper-no-latte-no-unet": Preset("Table 2, w/o Latte & TxtCond.", _NEITHER),
    "paper-no-relations": Preset("Table 2, Latte w/o RFE.", varied(PAPER, generator={"relations": False})),
    "paper-no-attention": Preset("Table 2, Latte w/o STA.", varied(PAPER, generator={"attention": False})),
    "tirg": Preset("Table 2, TIRG: a plain residual gate.", varied(_NEITHER, generator={"fusion": "tirg"})),
    "geneva-gan": Preset("Table 2, GeNeVA-GAN: recurrent text, maps joined.", _GENEVA, _GENEVA_WORLDS),
    "sscr": Preset(
        "Table 2, SSCR: GeNeVA-GAN with an explainer and counterfactuals.",
        varied(_GENEVA, explainer={"weight": 1.0}),
        _GENEVA_WORLDS,
    ),
    "paper-fast": Preset("LatteGAN with the penalty on one step in 16.", varied(PAPER, gan={"penalty_every": 16})),
    "iclevr-paper": Preset("The paper's networks, narrow, at 64 px and warm-started, for a CPU.", _SMALL),
}


def preset(name: str, world: str = "") -> Config:
    """A preset's settings for the data set named `world`."""
    if name not in PRESETS:
        raise LatteganError(f"no preset named '{name}'; there are {', '.join(PRESETS)}")
    return override(PRESETS[name].config, PRESETS[name].worlds.get(world, {}))
