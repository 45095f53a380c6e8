import sys
from pathlib import Path

import pytest
from hypothesis import settings

from lattegan import Drawer
from lattegan.cli import main

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    """The real data, which may not be redistributed, from beside the checkout."""
    folder = Path(__file__).parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"the real CoDraw files and true i-CLEVR frames are not at {folder}")
    return folder


@pytest.fixture(scope="session")
def iclevr():
    return Drawer.load("iclevr")


@pytest.fixture(scope="session")
def codraw():
    return Drawer.load("codraw")


@pytest.fixture(scope="session", params=["iclevr", "codraw"])
def drawer(request):
    return request.getfixturevalue(request.param)


@pytest.fixture(scope="session")
def small_iclevr(tmp_path_factory):
    from lattegan.data.iclevr import iclevr_source
    from lattegan.data.prepared import prepare

    return prepare(iclevr_source(seed=7, sizes={"train": 30, "val": 40}), tmp_path_factory.mktemp("data") / "iclevr")


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process: its exit status or error line, and what it printed."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["lattegan", *map(str, arguments)])
        with pytest.raises(SystemExit) as ended:
            main()
        return ended.value.code, capsys.readouterr().out

    return run
