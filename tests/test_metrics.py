import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from lattegan.data.camera import project
from lattegan.data.dialogue import TrueDialogue, TrueTurn
from lattegan.evaluation.cases import fault
from lattegan.evaluation.metrics import precision_recall_f1, relational_similarity
from lattegan.evaluation.relations import stated_relations
from lattegan.evaluation.rollout import Rollout
from lattegan.evaluation.scores import summarise
from lattegan.models.detector import Sighting
from lattegan.world import Thing, World

PLACES = np.array([[0.2, 0.2], [0.4, 0.6], [0.8, 0.7], [0.9, 0.1]])
PRESENCE = arrays(bool, 6)
SPREAD = arrays(float, (6, 2), elements=st.floats(0, 1))


def has(*flags):
    return np.array(flags, bool)


def seen(*flags, places=PLACES, sizes=(0, 0, 0, 0)):
    return Sighting(has(*flags), places, np.zeros((4, 0), int), np.array(sizes, float))


def test_two_of_three_found_and_two_invented():
    assert precision_recall_f1(has(1, 1, 1, 0, 0), has(1, 1, 0, 1, 1)) == pytest.approx((2 / 4, 2 / 3, 4 / 7))


def test_empty_denominators_score_zero():
    assert precision_recall_f1(has(0, 0), has(0, 0)) == (0, 0, 0)
    assert relational_similarity(has(1, 0, 0, 0), has(0, 1, 0, 0), PLACES, PLACES) == 0


def test_rsim_counts_the_diagonal_against_the_middle():
    drawn = PLACES.copy()
    drawn[0, 0] = 0.6  # passes object 1 (two entries) and the middle (one); object 2 is lost
    assert relational_similarity(has(1, 1, 1, 0), has(1, 1, 0, 1), PLACES, drawn) == pytest.approx(5 / 8 * 2 / 3)


@given(PRESENCE, PRESENCE, SPREAD, SPREAD)
def test_rsim_is_bounded_by_recall_and_reaches_it_for_the_same_places(true, drawn, here, there):
    recall = precision_recall_f1(true, drawn)[1]
    assert 0 <= relational_similarity(true, drawn, here, there) <= recall + 1e-9
    assert relational_similarity(true, drawn, here, here) == pytest.approx(recall)


def rollout(true, drawn):
    turns = [TrueTurn("", 0, 1, {0: Thing(0, 0, 0)})] * len(true)
    return Rollout(TrueDialogue("one", turns), true, drawn, 0, 1, 1, [])


def test_the_protocols_differ_in_their_frames_and_their_f1():
    rollouts = [
        rollout([seen(1, 0, 0, 0), seen(1, 1, 0, 0)], [seen(1, 0, 0, 0), seen(1, 0, 0, 0)]),  # P 1, 1; R 1, 1/2
        rollout([seen(1, 0, 0, 0)], [seen(1, 1, 0, 0)]),  # P 1/2; R 1
    ]
    scores = summarise(rollouts, World("w", (8, 8)), "geneva")
    assert scores["protocols"]["lattegan"] == {"ap": 83.33, "ar": 83.33, "f1": 77.78, "rsim": 75.0, "rsim_xy": 75.0}
    assert [scores[name] for name in ("ap", "ar", "f1")] == [75.0, 75.0, 75.0]
    assert [turn["f1"] for turn in scores["per_turn"]] == [83.33, 66.67]


def test_codraw_rsim_reads_size_and_ignores_height():
    true = seen(1, 1, 0, 0, sizes=(0, 2, 0, 0))
    upside_down = seen(1, 1, 0, 0, places=PLACES * (1, -1) + (0, 1), sizes=(0, 2, 0, 0))
    scores = summarise([rollout([true], [upside_down])], World("w", (8, 8), rsim_axis="size"), "lattegan")
    assert (scores["rsim"], scores["rsim_xy"]) == (100, 50)


def test_stated_relations_are_judged_on_the_floor():
    places = np.array([project(*spot) for spot in ((2, -2), (2.2, 3), (-1, 0), (0, 0))])
    assert places[1, 0] < places[0, 0]  # to the right on the floor, though perspective shows it to the left
    said = ["Add a red cube at the center", "Add a blue cube behind it on the right"]
    said.append("Add a red sphere behind it and on the left of the red cube")
    frames = [seen(1, 0, 0, 0, places=places), seen(1, 1, 0, 0, places=places), seen(1, 1, 1, 0, places=places)]
    assert stated_relations(said, frames, ["red cube", "blue cube", "red sphere", "x y"]) == [
        ("left-right", True),
        ("front-behind", True),
        ("front-behind", False),
        ("left-right", True),
    ]


@pytest.mark.parametrize(
    ("key", "right", "wrong"),
    [
        ("relations", [["dog", "left", "cat"]], [["dog", "below", "cat"]]),
        ("regions", {"dog": ["left", "top"]}, {"dog": ["middle"]}),
        ("moved", {"cat": ["right"]}, {"cat": ["up"]}),
        ("traits", {"dog": {"size": "small"}}, {"dog": {"size": "large"}}),
        ("removed", [], ["cat"]),
    ],
)
def test_each_expectation_can_pass_and_fail(key, right, wrong):
    world = World("w", (8, 8), ("cat", "dog"), {"size": ("large", "small")})
    before = {"cat": Thing(0, 0.5, 0.5, (0,))}
    after = {"cat": Thing(0, 0.7, 0.5, (0,)), "dog": Thing(1, 0.1, 0.2, (1,))}
    assert fault({"added": ["dog"], key: right}, before, after, world) is None
    assert fault({"added": ["dog"], key: wrong}, before, after, world)
