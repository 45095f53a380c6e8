"""Words for a place, and a point that fits them."""

from dataclasses import dataclass, field

import numpy as np

from lattegan.data.teaching import phrases
from lattegan.data.teaching.stage import Impossible, Stage
from lattegan.plan import Remark
from lattegan.world import Thing

_AXES = {"left": (0, -1), "right": (0, 1), "above": (1, -1), "below": (1, 1)}
_MOVES = {"left": "left", "right": "right", "above": "up", "below": "down"}
_REGIONS = {"left": "left", "right": "right", "above": "top", "below": "bottom"}
_CLEARLY = np.array([0.03, 0.015])


@dataclass
class Wish:
    """What the words ask of a point."""

    sides: list[tuple[str, np.ndarray]] = field(default_factory=list)  # it must lie this way of that point
    pulls: list[tuple[np.ndarray, tuple[float, float]]] = field(
        default_factory=list
    )  # it likes a point, by this spread


def _directions(stage: Stage, diagonal: float) -> list[str]:
    across, along = stage.rng.choice(("left", "right")), stage.rng.choice(("above", "below"))
    return [along, across] if stage.rng.random() < diagonal else [stage.rng.choice((across, along))]


def _by_another(stage: Stage, thing: Thing, wish: Wish, besides: list[int | None]) -> str:
    identity, other = stage.refer(besides=besides, pronoun=besides[0] is None or stage.rng.random() < 0.3)
    besides.append(identity)
    anchor, words = np.array(stage.things[identity][1:3]), stage.subject.words
    if stage.rng.random() < 0.1:
        wish.pulls.append((anchor, (0.1, 0.05)))
        return stage.say(phrases.NEAR, other=other)
    ways = _directions(stage, 0.3)
    wish.sides += [(way, anchor) for way in ways]
    stage.stated["relations"] += [[stage.name(thing), way, stage.name(stage.things[identity])] for way in ways]
    if len(ways) == 2:
        wish.pulls.append((anchor, (0.4, 0.3)))
        pattern = (
            "$along $other {on|to|and to|on|off to|and a bit to} the $side|$along $other on the $side"
            "|$along and {to the|} $side of $other|{to the|} $side of and $along $other|{to the|} $side of $other and $along it"
            "|{$along $other {on|to} its $side|$along $other {|on the} $side side|diagonally $along $other {to the|} $side"
            "|$corner $side of $other|{on|to} the $side of $other {|a little|and|slightly} $loosely}"
        )
        return stage.say(
            pattern,
            along=stage.say(words[ways[0]]),
            side=ways[1],
            other=other,
            corner=stage.say(words[ways[0] + " corner of"]),
            loosely=stage.say(words[ways[0] + " loosely"]),
        )
    sideways = ways[0] in phrases.SIDES
    wish.pulls.append((anchor, (0.22, 0.04) if sideways else (0.04, 0.2)))
    closely = stage.say("||||||just|directly|somewhere|a bit" + ("" if sideways else "|right"))
    if not sideways:
        return f"{closely} {stage.say(words[ways[0]])} {other}"
    if stage.rng.random() < 0.08:
        pattern = "{next to|beside} $other on {the|its} $side|{further|farther|more to the} $side than $other|off to the $side of $other"
        return stage.say(pattern, other=other, side=ways[0])
    person = stage.subject.pronouns(stage.things[identity].kind)
    owner = "its" if other == "it" else person[1] if person and other in person[0].split("|") else None
    if owner and stage.rng.random() < 0.5:
        return stage.say(phrases.OWN_SIDE, owner=owner, side=ways[0])
    return f"{closely} {stage.say(phrases.SIDES[ways[0]], other=other)}"


def _between(stage: Stage, wish: Wish, besides: list[int | None]) -> str:
    first, one = stage.refer(besides=besides)
    second, two = stage.refer(besides=[*besides, first], pronoun=False)
    wish.pulls.append((np.mean([stage.things[i][1:3] for i in (first, second)], axis=0), (0.03, 0.04)))
    return stage.say("{between|in between|halfway between} $one and $two", one=one, two=two)


def _by_region(stage: Stage, thing: Thing, wish: Wish) -> str:
    words, centre = stage.subject.words, np.array([0.5, stage.subject.horizon])
    whole, luck = stage.say(phrases.WHOLE), stage.rng.random()
    if luck < 0.27:
        wish.pulls.append((centre, (0.015, stage.subject.middle_spread)))
        stage.stated["regions"][stage.name(thing)] = ["middle"]
        return f"{stage.say(words['middle'])} {whole}"
    ways = _directions(stage, 0.35)
    reach = {"left": (-0.14, 0), "right": (0.14, 0), "above": (0, -0.07), "below": (0, 0.09)}
    wish.sides += [(way, centre + reach[way]) for way in ways]
    stage.stated["regions"][stage.name(thing)] = [_REGIONS[way] for way in ways]
    if ways[0] in phrases.SIDES:
        return f"{stage.say(phrases.EDGE, side=ways[0])} {whole}"
    region = _REGIONS[ways[0]]
    if len(ways) == 2:
        return f"{stage.say(words[region + ' corner'], side=ways[1])} {whole}"
    if luck < 0.45:
        wish.pulls.append((centre, (0.03, 1.0)))
        return stage.say(words[region + " middle"])
    return stage.say(words[region])


def _by_direction(stage: Stage, thing: Thing, wish: Wish) -> str:
    here, ways, much = np.array(thing[1:3]), _directions(stage, 0.12), stage.say(phrases.MUCH)
    far = 0.08 if not much else 0.05 if much.split()[0] not in ("further", "farther", "more", "way") else 0.14
    goal = here.copy()
    for way in ways:
        axis, sign = _AXES[way]
        goal[axis] += sign * far * (1.8, 1.2)[axis]
        wish.sides.append((way, here))
    wish.pulls.append((goal, (0.025, 0.015)))
    stage.stated["moved"][stage.name(thing)] = [_MOVES[way] for way in ways]
    said = (
        stage.say(phrases.SIDEWAYS, side=w) if w in phrases.SIDES else stage.say(stage.subject.words[_MOVES[w]])
        for w in ways
    )
    return f"{much} {' and '.join(said)} {'' if much else stage.say(phrases.MORE)}".strip()


def choose_place(stage: Stage, thing: Thing, identity: int | None) -> tuple[str, Thing]:
    """Words for where `thing` goes, and the thing put there. It is being moved if it has an `identity`."""
    wish, luck, besides = Wish(), stage.rng.random(), [identity]
    others = len(stage.things) - (identity is not None)
    if identity is not None and stage.rng.random() < 0.5:
        words = _by_direction(stage, thing, wish)
    elif not others or luck < stage.subject.regional:
        words = _by_region(stage, thing, wish)
    elif others > 1 and luck > 0.96:
        words = _between(stage, wish, besides)
    else:
        words = _by_another(stage, thing, wish, besides)
        if others > 1 and stage.rng.random() < stage.subject.two_relations:
            words += f" {stage.say('and|and|and|but')} {_by_another(stage, thing, wish, besides)}"
    if identity is not None:
        wish.pulls.append((np.array(thing[1:3]), (0.5, 0.15)))
    x, y = _fitting_point(stage, thing, wish, identity).round(4).tolist()
    if identity is not None and np.hypot(x - thing.x, y - thing.y) < 0.03:
        raise Impossible
    return words, thing._replace(x=x, y=y)


def _fitting_point(stage: Stage, thing: Thing, wish: Wish, identity: int | None) -> np.ndarray:
    """Relations come first. Where they leave no comfortable point, the least uncomfortable one is taken and remarked on."""
    subject = stage.subject
    usual = subject.spots(thing.kind)
    nearby = [point + subject.arrays.normal(size=(40, 2)) * np.minimum(spread, 0.1) for point, spread in wish.pulls]
    nearby += [point + subject.arrays.normal(size=(30, 2)) * 0.06 for _, point in wish.sides]
    points = np.concatenate([usual, *nearby])
    level, wrong = subject.level(points), np.zeros(len(points))
    for way, anchor in wish.sides:
        axis, sign = _AXES[way]
        ahead = np.minimum(sign * (points - anchor)[:, axis], sign * (level - subject.level(anchor))[:, axis])
        wrong += np.maximum(_CLEARLY[axis] - ahead, 0)
    if wrong.min() > 0:
        raise Impossible
    discomfort = subject.discomfort(points, stage.centres(identity)) + 1e3 * (wrong > 0)
    if discomfort.min() > 0:
        stage.remarks.add(Remark.CROWDED)
        return points[discomfort.argmin()]
    cost = sum(
        (np.square((points - point) / spread).sum(1) / 2 for point, spread in wish.pulls), 1e6 * (discomfort > 0)
    )
    if wish.pulls and not wish.sides and cost.min() > 6:  # the very place that was named is taken
        stage.remarks.add(Remark.CROWDED)
    others = [other for number, other in stage.things.items() if number != identity]
    cost += 30 * np.maximum(subject.hiding(thing, points, others) - 0.1, 0)
    cost[len(usual) :] += 4  # a kind keeps to its usual haunts unless the words say otherwise
    return points[(cost - subject.arrays.gumbel(size=len(points))).argmin()]
