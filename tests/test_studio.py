"""The studio's JSON API, on a real server."""

import io
import json
import re
import shutil
import subprocess
import sys
import threading
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path

import httpx
import pytest
from PIL import Image

from lattegan import Drawer, Drawing, LatteganError
from lattegan.drawing.backend import Outcome
from lattegan.images import data_url, png_bytes
from lattegan.studio.limits import Limits, turn_weight
from lattegan.studio.server import create_server, listen
from lattegan.studio.workshop import Workshop

OTHER = "Add a blue cube in front of it on the right"


@contextmanager
def serving(drawers: list[Drawer], folder: Path, **limits: int) -> Iterator[httpx.Client]:
    server = create_server(Workshop(drawers, folder, Limits(**limits)))
    with listen(0) as listener:
        thread = threading.Thread(target=server.run, args=([listener],))
        thread.start()
        try:
            address = "http://{}:{}".format(*listener.getsockname())
            with httpx.Client(base_url=address, timeout=60, trust_env=False) as client:
                yield client
        finally:
            server.should_exit = True
            thread.join()


@pytest.fixture
def client(iclevr, tmp_path) -> Iterator[httpx.Client]:
    with serving([iclevr], tmp_path) as client:
        yield client


def start(client: httpx.Client, **body: object) -> str:
    return "/api/drawings/" + client.post("/api/drawings", json=body).raise_for_status().json()["id"]


def tell(client: httpx.Client, path: str, instruction: str, **more: int) -> dict:
    return client.post(f"{path}/tell", json={"instruction": instruction, **more}).raise_for_status().json()


def picture(client: httpx.Client, path: str) -> Image.Image:
    return Image.open(io.BytesIO(client.get(path).raise_for_status().content))


def refusal(response: httpx.Response) -> str:
    return f"{response.status_code} {response.json()['error']}"


def wait_for(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.1)


def test_the_api_draws_and_branches_as_python_does(client, iclevr):
    first, second = iclevr.world.examples[:2]
    path, expected = start(client, seed=5), iclevr.start(seed=5)
    tell(client, path, first)
    tell(client, path, second, alternatives=2)
    assert client.post(f"{path}/go-to", json={"turn": 3}).json()["current"] == 3
    assert [client.post(f"{path}/{step}").json()["current"] for step in ("undo", "redo")] == [1, 3]
    view = tell(client, path, OTHER, parent=1)
    expected.tell(first)
    expected.tell(second, alternatives=2)
    expected.undo()
    turn = expected.tell(OTHER)

    assert client.get(f"{path}/drawing.json").text == expected.to_json()
    assert client.get(path).json() == view
    shown = view["turns"][view["current"]]
    assert (shown["parent"], shown["summary"]) == (1, "added blue cube")
    assert shown["attention"] == [list(pair) for pair in turn.attention]
    for layer in ("picture", "mask", "heat"):
        assert picture(client, shown["images"][layer]).tobytes() == getattr(turn, layer).tobytes()
    assert picture(client, f"{path}/drawing.png").tobytes() == turn.picture.tobytes()
    assert picture(client, f"{path}/drawing.gif").n_frames == 3


def test_a_file_opens_with_its_own_model_and_continues(iclevr, codraw, tmp_path):
    drawing = codraw.start(seed=2)
    drawing.tell_all(codraw.world.examples[:2])
    drawing.undo()
    with serving([iclevr, codraw], tmp_path) as client:
        view = client.post("/api/drawings/from-file", content=drawing.to_json()).json()
        assert (view["model"], view["current"]) == ("codraw", 1)
        tell(client, path := f"/api/drawings/{view['id']}", codraw.world.examples[2])
        drawing.tell(codraw.world.examples[2])
        assert client.get(f"{path}/drawing.json").text == drawing.to_json()


def test_an_upload_keeps_its_size_and_pixels(client, iclevr):
    upload = iclevr.start().tell(iclevr.world.examples[0]).picture.resize((501, 333))
    view = client.post("/api/drawings/from-picture", content=png_bytes(upload)).json()
    assert picture(client, view["turns"][0]["images"]["picture"]).tobytes() == upload.tobytes()
    drawn = tell(client, f"/api/drawings/{view['id']}", OTHER)["turns"][1]
    expected = iclevr.start(image=upload).tell(OTHER)
    assert picture(client, drawn["images"]["picture"]).tobytes() == expected.picture.tobytes()


def test_a_model_without_edits_heat_or_attention_is_served(iclevr, tmp_path, monkeypatch):
    follow = iclevr.backend.follow
    monkeypatch.setattr(iclevr.backend, "follow", lambda *inputs: [Outcome(one.state) for one in follow(*inputs)])
    with serving([iclevr, iclevr], tmp_path) as client:
        assert [model["name"] for model in client.get("/api/studio").json()["models"]] == ["iclevr", "iclevr-2"]
        turn = tell(client, path := start(client, model="iclevr-2"), iclevr.world.examples[0])["turns"][1]
        assert (turn["edits"], turn["attention"], list(turn["images"])) == ([], [], ["picture", "thumbnail", "mask"])
        assert refusal(client.get(f"{path}/turns/1/heat.png")) == "404 turn 1 has no heat"


def test_bad_requests_are_explained_and_change_nothing(client, iclevr):
    before = tell(client, path := start(client), iclevr.world.examples[0])
    for route, body, expected in [
        (f"{path}/tell", {"instruction": " ", "parent": 0}, "422 The instruction is empty"),
        (f"{path}/tell", {"instruction": "cube " * 1000}, "422 An instruction may have at most"),
        (f"{path}/tell", {"instruction": "a" * 70_000}, "413 this request may send at most"),
        (f"{path}/tell", {"instruction": 3}, "400 body.instruction"),
        (f"{path}/tell", {"instruction": OTHER + "\ud800"}, "400 body.instruction"),
        (f"{path}/tell", {"instruction": OTHER, "alternatives": 99}, "400 body.alternatives"),
        (f"{path}/tell", {"instruction": OTHER, "alternative": 1}, "400 body.alternative:"),
        (f"{path}/tell", {"instruction": OTHER, "parent": -1}, "404 this drawing has no turn -1"),
        (f"{path}/go-to", {"turn": 2}, "404 this drawing has no turn 2"),
        (f"{path}/redo", {}, "400 there is nothing to redo"),
        ("/api/drawings/unknown/undo", {}, "404 there is no such drawing"),
        ("/api/drawings", {"model": "other"}, "404 the studio has no model named 'other'"),
        ("/api/drawings", {"seed": -1}, "400 body.seed"),
        ("/api/drawings/from-picture", {}, "400 that cannot be read as a picture"),
        ("/api/drawings/from-file", {}, "400 that file is not a lattegan drawing"),
    ]:
        response = client.post(route, content=json.dumps(body), headers={"Content-Type": "application/json"})
        assert refusal(response).startswith(expected)
    assert client.get(path).json() == before


def test_damaged_and_newer_files_are_refused(client, iclevr):
    drawing = iclevr.start()
    drawing.tell(iclevr.world.examples[0])
    good = json.loads(drawing.to_json())
    blank, drawn = good["turns"]
    faults = [{"parent": 7}, {"image": 3}, {"attention": [["a", float("nan")]]}, {"instruction": "\ud800"}]
    for content in [drawing.to_json()[:-9], *(json.dumps(good | {"turns": [blank, drawn | f]}) for f in faults)]:
        assert refusal(client.post("/api/drawings/from-file", content=content)).startswith("400 that file is damaged")
    assert "upgrade" in refusal(client.post("/api/drawings/from-file", json=good | {"version": 99}))


def test_uploads_are_capped_in_bytes_and_pixels(iclevr, tmp_path):
    large = Image.new("1", (1001, 1000))
    stored = json.loads(iclevr.start().to_json())
    stored["turns"][0]["image"] = data_url(large)
    with serving([iclevr], tmp_path, picture_bytes=5000, file_bytes=9000, picture_pixels=10**6) as client:
        for route, content, expected in [
            ("from-picture", bytes(5001), "5,000 bytes"),
            ("from-picture", iter([bytes(3000)] * 2), "5,000 bytes"),  # chunked, with no length declared
            ("from-file", bytes(9001), "9,000 bytes"),
            ("from-picture", png_bytes(large), "1,000,000 pixels"),
            ("from-file", json.dumps(stored), "1,000,000 pixels"),
        ]:
            assert re.match(f"413 .*{expected}", refusal(client.post(f"/api/drawings/{route}", content=content)))


def test_at_the_cap_a_new_drawing_is_refused_and_none_is_dropped(iclevr, tmp_path):
    with serving([iclevr], tmp_path, drawings=3) as client, ThreadPoolExecutor(10) as pool:
        responses = list(pool.map(lambda _: client.post("/api/drawings"), range(10)))
        assert sorted(response.status_code for response in responses) == [201] * 3 + [409] * 7
        paths = [f"/api/drawings/{response.json()['id']}" for response in responses if response.is_success]
        assert client.post("/api/drawings/from-file", content=iclevr.start().to_json()).status_code == 409
        assert all(tell(client, path, iclevr.world.examples[0])["current"] == 1 for path in paths)
        assert client.delete(paths[0]).status_code == 204
        assert client.get(paths[0]).status_code == 404
        assert client.post("/api/drawings").status_code == 201


def test_memory_is_capped_and_deleting_frees_it(iclevr, tmp_path):
    body = {"instruction": iclevr.world.examples[0]}
    with serving([iclevr], tmp_path, memory=3 * turn_weight(iclevr.world.size)) as client:
        first, second = start(client), start(client)
        assert client.post(f"{first}/tell", json=body | {"alternatives": 1}).status_code == 409
        assert client.post(f"{first}/tell", json=body).status_code == 200
        assert re.match("409 .*--max-memory", refusal(client.post(f"{second}/tell", json=body)))
        assert client.post("/api/drawings/from-file", content=iclevr.start().to_json()).status_code == 409
        client.delete(first)
        assert client.post(f"{second}/tell", json=body).status_code == 200


def test_drawings_outlive_the_server_until_deleted(iclevr, codraw, tmp_path):
    with serving([iclevr], tmp_path) as client:
        kept = tmp_path / f"{tell(client, path := start(client), iclevr.world.examples[0])['id']}.json"
        wait_for(lambda: kept.exists() and Drawing.open(kept).turns)
        tell(client, path, OTHER)
        saved = client.get(f"{path}/drawing.json").text
    with serving([codraw], tmp_path) as client:
        assert "needs the model 'iclevr'" in refusal(client.get(path))
    with serving([iclevr], tmp_path) as client:
        assert client.get(f"{path}/drawing.json").text == kept.read_text() == saved
        client.post(f"{path}/undo")
        client.delete(path)
    assert not list(tmp_path.iterdir())


def test_other_files_in_the_folder_are_out_of_reach(client, iclevr, tmp_path):
    iclevr.start().save(tmp_path / "mine.json")
    assert client.get("/api/drawings/mine").status_code == client.delete("/api/drawings/mine").status_code == 404
    assert (tmp_path / "mine.json").exists()


def test_a_failed_save_is_reported_and_tried_again(iclevr, tmp_path):
    with serving([iclevr], folder := tmp_path / "kept") as client:
        shutil.rmtree(folder)
        path = start(client)
        wait_for(lambda: "download it" in (client.get(path).json()["warning"] or ""))
        folder.mkdir()
    assert len(list(folder.iterdir())) == 1


def test_foreign_hosts_and_origins_are_refused(client):
    own = f"127.0.0.1:{client.base_url.port}"
    assert client.base_url.host == "127.0.0.1"
    for host in ("example.test", "localhost.example.test", f"{own}.example.test"):
        assert client.get("/", headers={"Host": host}).status_code == 403
    for origin in ("http://example.test", "null", "http://127.0.0.1:1", f"https://{own}"):
        assert client.post("/api/drawings", headers={"Origin": origin}).status_code == 403
    for host in (own, "localhost:9000"):
        assert client.post("/api/drawings", headers={"Host": host, "Origin": f"http://{host}"}).status_code == 201
    assert "default-src 'self'" in client.get("/").headers["Content-Security-Policy"]


def test_twenty_clients_at_once_each_get_their_own_drawing(client, iclevr):
    scripts = [[f"Add a {kind} at the center", OTHER] for kind in iclevr.world.kinds if kind != "blue cube"][:20]
    together = threading.Barrier(len(scripts))

    def draw(script: list[str]) -> tuple[list[str], bytes]:
        together.wait()
        path = start(client)
        view = [tell(client, path, line) for line in script][-1]
        return [turn["instruction"] for turn in view["turns"][1:]], picture(client, f"{path}/drawing.png").tobytes()

    with ThreadPoolExecutor(len(scripts)) as pool:
        results = list(pool.map(draw, scripts))
    assert results == [(script, iclevr.start().tell_all(script)[-1].picture.tobytes()) for script in scripts]
    assert len({pixels for _, pixels in results}) == 20


def test_a_taken_port_is_explained():
    with listen(0) as listener, pytest.raises(LatteganError, match="another --port"):
        listen(listener.getsockname()[1])


def test_the_manual_lists_every_route(client):
    manual = (Path(__file__).parents[1] / "docs" / "studio.md").read_text("utf-8")
    paths = client.get("/api/openapi.json").json()["paths"]
    routes = {f"{method.upper()} {path}".replace("drawing_id", "id") for path in paths for method in paths[path]}
    assert set(re.findall(r"^\| `((?:GET|POST|DELETE) [^`?]+)", manual, re.MULTILINE)) == routes


def test_other_commands_do_not_import_the_web_packages():
    code = "import sys, lattegan.cli; print(*{'fastapi', 'pydantic', 'starlette', 'uvicorn'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == ""
