import random

import numpy as np
import pytest

from benchmarks.own_worlds import RADII, WORLDS, located, wrong_patches
from examples import board
from lattegan.data.dialogue import Dialogue, Source, Step
from lattegan.data.discovery.labelling import discover
from lattegan.data.discovery.variations import vary
from lattegan.data.edits import transitions
from lattegan.data.own.source import OwnData
from lattegan.data.prepared import prepare
from lattegan.plan import Remark
from lattegan.world import World


def discovered(name, folder, next_turn=None):
    world = WORLDS[name]
    pairs = [pair for pair in world.pairs if pair not in world.unseen]
    board.write(folder / "raw", 90, next_turn or world.next_turn, world.render, pairs, world.suffix)
    split = prepare(OwnData(folder / "raw" / "dialogues.jsonl").source(), folder / "data").split("train")
    return discover(split, split.dialogues, 200)


def test_every_edit_is_recovered_and_swapped_lessons_stay_true(tmp_path):
    found = discovered("board", tmp_path)
    assert set(found.world.kinds) == {f"{colour} {shape}" for colour in board.COLOURS for shape in board.SHAPES}
    lessons = [*(step.lesson for step in transitions(found.dialogues)), *vary(found, 0)]
    for _, text, _, before, _, after, remarks, _ in lessons:
        edited = [i for i in before | after if before.get(i) != after.get(i)]
        assert len(edited) == (not remarks)
        for old, new in ((before.get(i), after.get(i)) for i in edited):
            assert found.world.kinds[(old or new).kind] in text
            assert (old is None, new is None) == (" a " in text, text.startswith(("remove", "delete", "take")))
            assert new is None or all(word in text for word in found.world.kinds[new.kind].split())
    assert any(lesson.instruction.startswith("add a green triangle") for lesson in lessons)
    assert {remark for lesson in lessons for remark in lesson.remarks} == {Remark.UNKNOWN, Remark.MISSING, Remark.IDLE}


def test_the_new_object_is_told_from_its_anchor_and_synonyms_are_one(tmp_path):
    def reworded(tokens, rng, pairs):
        text, old, new = WORLDS["relations"].next_turn(tokens, rng, pairs)
        return text.replace("circle", rng.choice(("circle", "disc"))).replace("purple", "dark violet"), old, new

    found = discovered("relations", tmp_path, reworded)
    assert len(found.world.kinds) == 24 and [("dark", "violet")] in found.tints
    assert {("circle",), ("disc",)} in map(set, found.forms)


def test_sizes_are_found_through_jpeg_on_a_texture(tmp_path):
    found = discovered("garden", tmp_path)
    assert found.world.kinds == ("flower", "house", "mushroom", "pine", "pond")
    assert found.world.scales == pytest.approx([radius / 34 for radius in reversed(RADII.values())], rel=0.15)
    steps = list(transitions(found.dialogues))
    right = [
        [("huge", "small", "tiny")[s.turn.things[i].traits[0]] in s.turn.instruction for i in s.added] for s in steps
    ]
    assert np.mean([one == [True] for one in right]) > 0.98


def test_starting_objects_nudges_growth_and_overlap(tmp_path):
    def dialogue(number):
        rng = random.Random(number)
        first = board.Token("red", "circle", rng.uniform(0.2, 0.4), rng.uniform(0.2, 0.8))
        nudged = first._replace(x=first.x + 0.05)
        grown = nudged._replace(radius=20)
        over = board.Token("blue", "star", grown.x + 0.15, grown.y)
        scenes = {"nudge": [nudged], "grow": [grown], "add a star": [grown, over], "remove the star": [grown]}
        return Dialogue(
            "d", [Step(text, board.render(tokens)) for text, tokens in scenes.items()], board.render([first])
        )

    jobs = [lambda number=number: dialogue(number) for number in range(12)]
    split = prepare(Source(World("w", board.BLANK.size), board.BLANK, {"train": jobs}), tmp_path).split("train")
    for one in discover(split, split.dialogues, 9).dialogues:
        nudged, grown, covered, bared = (turn.things for turn in one.turns)
        assert list(one.start) == list(nudged) == list(grown) == [0] and list(covered) == [0, 1]
        assert nudged[0].x - one.start[0].x == pytest.approx(0.05, abs=0.01)
        assert grown[0].traits < nudged[0].traits and bared == grown


def test_the_worlds_judge_passes_the_truth_and_fails_near_misses():
    world, asked = WORLDS["board"], board.Token("red", "circle", 0.2, 0.5)
    assert located(world, board.BLANK, board.render([asked]), [], asked)[2:4] == pytest.approx((0.2, 0.5), abs=0.01)
    for drawn in ([], [asked._replace(colour="orange")], [asked._replace(shape="diamond")]):
        assert located(world, board.BLANK, board.render(drawn), [], asked) is None
    assert wrong_patches(world, board.render([asked]), [asked]) == (False, False)
    assert wrong_patches(world, board.render([asked, asked._replace(x=0.8)]), [asked]) == (True, True)
