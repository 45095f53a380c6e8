"""Time every feature through every interface, on small and large inputs. Run it on a quiet Linux machine:

    python -m benchmarks.speed DATA... [--codraw DIALOGUES CLIPART] [--only PART...] [--turns N...]

Each DATA is a prepared set with a shipped model of its name. The parts are the functions in PARTS.
"""

import argparse
import http.client
import json
import os
import socket
import statistics
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from itertools import islice
from pathlib import Path

from examples import board
from lattegan import Drawer, InstructionError
from lattegan.data.prepared import Dataset

DIALOGUES = 200
BACK_AND_FORTH = [f"move it to the {side} side" for side in ("left", "right") * 100]
# A child's peak memory starts from its parent's, so a small process stands between.
LAUNCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True, stdout=subprocess.DEVNULL);"
    "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
)


def milliseconds(action, *arguments):
    began = time.perf_counter()
    with suppress(InstructionError):
        action(*arguments)
    return 1000 * (time.perf_counter() - began)


def spread(times):
    slow = statistics.quantiles(times, n=20)[-1]
    return f"mean {statistics.mean(times):.1f} ms, median {statistics.median(times):.1f}, 95th percentile {slow:.1f}"


def process(*command, repeats=1):
    """The median seconds of a whole process, and its peak memory."""
    seconds = []
    for _ in range(repeats):
        began = time.perf_counter()
        peak = subprocess.check_output([sys.executable, "-S", "-c", LAUNCHER, sys.executable, *map(str, command)])
        seconds.append(time.perf_counter() - began)
    return f"{statistics.median(seconds):.2f} s, {int(peak) / 1000:.0f} MB"


def lattegan(*arguments, repeats=1):
    return process("-m", "lattegan", *arguments, repeats=repeats)


def scripts(dataset):
    return [[turn.instruction for turn in one.turns] for one in islice(dataset.split("val").stream(), DIALOGUES)]


def turn_times(start, dataset, examples):
    """`start` begins a drawing, and returns the function that tells it something."""
    tells = ((start(), script) for script in scripts(dataset))
    yield f"val turn: {spread([milliseconds(tell, text) for tell, script in tells for text in script])}"
    tell = start()
    times = [milliseconds(tell, text) for text in (examples[0], *BACK_AND_FORTH)]
    yield f"turns 2-21: {statistics.median(times[1:21]):.1f} ms; turns 182-201: {statistics.median(times[-20:]):.1f} ms"
    long = " ".join((examples[0] + " and ").split() * 100).split()[:499]
    yield f"500 words: {statistics.median(milliseconds(start(), ' '.join(long)) for _ in range(5)):.1f} ms"


def python(options, scratch):
    for dataset in options.datasets:
        drawer = Drawer.load(dataset.world.name)
        lines = turn_times(lambda drawer=drawer: drawer.start().tell, dataset, drawer.world.examples)
        yield from (f"{drawer.name}, {line}" for line in lines)
        picture = drawer.start().tell(drawer.world.examples[0]).image.resize((4000, 3000))
        opening = milliseconds(drawer.start, 0, picture)
        telling = milliseconds(drawer.start(0, picture).tell, drawer.world.examples[1])
        yield f"{drawer.name}, 4000 x 3000 upload: {opening:.0f} ms, and a turn on it {telling:.0f} ms"


def batch(options, scratch):
    for dataset in options.datasets:
        drawer, texts = Drawer.load(dataset.world.name), scripts(dataset)
        with ThreadPoolExecutor(os.cpu_count()) as pool:
            each = pool.map(lambda script, drawer=drawer: milliseconds(drawer.start().tell_all, script), texts)
            yield f"{drawer.name}: {1000 * sum(map(len, texts)) / milliseconds(list, each):.0f} turns/s"


def command(options, scratch):
    yield f"import torch: {process('-c', 'import torch', repeats=5)}"
    for world in (dataset.world for dataset in options.datasets):
        for texts in (world.examples[:1], world.examples, [world.examples[0], *BACK_AND_FORTH]):
            arguments = "draw", "--force", "-o", scratch / "out", "--model", world.name, *texts
            yield f"{world.name}, draw {len(texts)} turns: {lattegan(*arguments, repeats=5 if len(texts) < 9 else 1)}"


@contextmanager
def studio(model, folder):
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    arguments = "studio", "--model", model, "--port", str(port), "--folder", folder, "--max-drawings", "999"
    with subprocess.Popen([sys.executable, "-m", "lattegan", *arguments], stdout=subprocess.PIPE) as server:
        try:
            server.stdout.readline()
            yield http.client.HTTPConnection("127.0.0.1", port)
        finally:
            server.terminate()


def http_api(options, scratch):
    for dataset in options.datasets:
        with studio(dataset.world.name, scratch / dataset.world.name) as connection:

            def post(path, body, connection=connection):
                connection.request("POST", path, json.dumps(body), {"Content-Type": "application/json"})
                response = connection.getresponse()
                assert response.status in (200, 201, 422), response.read()
                return response.read()

            def start(post=post):
                path = f"/api/drawings/{json.loads(post('/api/drawings', {}))['id']}/tell"
                return lambda text: post(path, {"instruction": text})

            yield from (f"{dataset.world.name}, {line}" for line in turn_times(start, dataset, dataset.world.examples))


def evaluation(options, scratch):
    for dataset in options.datasets:
        arguments = "evaluate", "--model", dataset.world.name, "--data", dataset.folder
        yield f"{dataset.world.name}, 10 dialogues: {lattegan(*arguments, '--limit', 10)}; val: {lattegan(*arguments)}"


def preparation(options, scratch):
    sizes = "--train", 300, "--val", 0, "--test", 0
    yield f"iclevr, 300 dialogues: {lattegan('data', 'iclevr', *sizes, '-o', scratch / 'iclevr')}"
    if options.codraw:
        arguments = "--dialogues", options.codraw[0], "--clipart", options.codraw[1], "-o", scratch / "codraw"
        yield f"codraw, all: {lattegan('data', 'codraw', *arguments)}"


def importing(options, scratch):
    """The listing repeats 100 dialogues, whose pictures are decoded afresh each time."""
    board.write(scratch / "raw", 100, render=lambda tokens: board.render(tokens).reduce(4))
    lines = (scratch / "raw" / "dialogues.jsonl").read_text()
    for turns in options.turns:
        (scratch / "raw" / "dialogues.jsonl").write_text(lines * (turns // 500))
        yield f"{turns} turns at 32 px: {lattegan('data', 'import', scratch / 'raw', '-o', scratch / str(turns))}"


def training(options, scratch):
    """The loop times its own batches."""
    from lattegan.training.checkpoint import read_record

    steps = {"painter": 150, "sharpen": 20, "reader": 60, "planner": 60}
    for dataset in options.datasets:
        run = scratch / f"{dataset.world.name}-run"
        sets = [f"--set={phase}.steps={count}" for phase, count in steps.items()]
        yield f"{dataset.world.name}: " + lattegan(
            "train", "--preset=compact", "--data", dataset.folder, "-o", run, *sets
        )
        for phase in steps:
            record = read_record(run / phase / "checkpoint.safetensors")
            yield f" {phase}: {record.seconds / record.step:.3f} s a step, {record.waited / record.seconds:.1%} on data"


PARTS = {
    part.__name__: part for part in (command, python, batch, http_api, evaluation, preparation, importing, training)
}


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("datasets", type=Dataset, nargs="*", metavar="DATA")
    parser.add_argument("--codraw", nargs=2, metavar=("DIALOGUES", "CLIPART"))
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--turns", nargs="+", type=int, default=(3500, 38_500), help="the sizes to import")
    options = parser.parse_args()
    for name in options.only:
        with tempfile.TemporaryDirectory() as scratch:
            for line in PARTS[name](options, Path(scratch)):
                print(f"{name}: {line}", flush=True)


if __name__ == "__main__":
    main()
