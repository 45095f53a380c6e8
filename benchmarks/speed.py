"""Time drawing through Python and the command line. Run it on a quiet machine: python benchmarks/speed.py DATA..."""

import os
import statistics
import subprocess
import sys
import tempfile
import time

from lattegan import Drawer, InstructionError
from lattegan.data.prepared import Dataset

DIALOGUES, PROCESSES = 200, 7


def milliseconds(action, *arguments):
    began = time.perf_counter()
    action(*arguments)
    return 1000 * (time.perf_counter() - began)


def turn_times(drawer, dialogues):
    for dialogue in dialogues:
        drawing = drawer.start()
        for turn in dialogue.turns:
            try:
                yield milliseconds(drawing.tell, turn.instruction)
            except InstructionError:
                continue


def process(*command):
    """The median seconds of a whole process, and its peak memory in MB (Linux)."""
    seconds, peak = [], 0
    for _ in range(PROCESSES):
        began = time.perf_counter()
        child = subprocess.Popen([sys.executable, *command], stdout=subprocess.DEVNULL)
        _, status, usage = os.wait4(child.pid, 0)
        assert status == 0, command
        seconds.append(time.perf_counter() - began)
        peak = max(peak, usage.ru_maxrss / 1000)
    return f"{statistics.median(seconds):.2f} s, {peak:.0f} MB"


def main():
    datasets = [Dataset(folder) for folder in sys.argv[1:]]
    # Processes go first: a child's peak memory starts from its parent's.
    print("import torch:", process("-c", "import torch"))
    for world in (dataset.world for dataset in datasets):
        with tempfile.TemporaryDirectory() as out:
            command = "-m", "lattegan", "draw", "--force", "-o", out, "--model", world.name, *world.examples
            print(f"{world.name}, draw with {len(world.examples)} turns:", process(*command))
    for dataset in datasets:
        drawer = Drawer.load(dataset.world.name)
        times = list(turn_times(drawer, dataset.split("val").dialogues[:DIALOGUES]))
        mean, median, slow = statistics.mean(times), statistics.median(times), statistics.quantiles(times, n=20)[-1]
        print(f"{drawer.name}, one val turn: mean {mean:.1f} ms, median {median:.1f}, 95th percentile {slow:.1f}")
        drawing = drawer.start()
        drawing.tell_all(drawer.world.examples[:3])
        long = [milliseconds(drawing.tell, f"move it to the {side} side") for side in ("left", "right") * 100]
        print(
            f"  turns 4-23 {statistics.median(long[:20]):.1f} ms, turns 184-203 {statistics.median(long[-20:]):.1f} ms"
        )


if __name__ == "__main__":
    main()
