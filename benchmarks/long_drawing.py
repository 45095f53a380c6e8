"""Whether a drawing decays over 30 turns of edits: python benchmarks/long_drawing.py iclevr codraw

Each turn adds, removes or moves a random object. A turn is right if the detector sees what was asked, and nothing
else appears or vanishes. At the end everything is removed, which must give back the blank canvas exactly.
"""

import random
import sys

import numpy as np

from lattegan import Drawer, InstructionError
from lattegan.evaluation.cases import Case, judge
from lattegan.evaluation.scores import load_detector

DRAWINGS, TURNS, FULLEST = 30, 30, 4


def next_case(drawing, rng):
    kinds, state = drawing.drawer.world.kinds, drawing.current.state
    held = {kinds[layer.thing.kind]: layer.thing for layer in state.layers}
    if len(held) < rng.randint(1, FULLEST):
        name = rng.choice([kind for kind in kinds if kind not in held])
        return Case("add", state, f"add a {name}", {"added": [name]})
    name = rng.choice(sorted(held))
    if rng.random() < 0.6:
        return Case("remove", state, f"remove the {name}", {"removed": [name]})
    side = "left" if held[name].x > 0.5 else "right"
    return Case("move", state, f"move the {name} to the {side}", {"moved": {name: [side]}})


def main():
    for name in sys.argv[1:]:
        drawer, rng = Drawer.load(name), random.Random(0)
        detector, right, clean = load_detector(None, drawer.world), np.zeros((DRAWINGS, TURNS)), 0
        for row in right:
            drawing = drawer.start()
            for turn in range(TURNS):
                case = next_case(drawing, rng)
                row[turn] = judge(drawer, detector, case) is None
                try:
                    drawing.tell(case.instruction)
                except InstructionError:
                    continue
            if drawing.current.state.layers:
                drawing.tell("remove everything")
            clean += drawing.image == drawer.start().image
        thirds = ", ".join(f"{100 * third.mean():.1f}%" for third in np.split(right, 3, axis=1))
        print(f"{name}: right in each ten turns {thirds}; blank again in {clean} of {DRAWINGS}")


if __name__ == "__main__":
    main()
