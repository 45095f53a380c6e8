"""What the teacher needs to know of i-CLEVR."""

import numpy as np

from lattegan.data.camera import project, to_floor
from lattegan.data.teaching import phrases
from lattegan.data.teaching.stage import Impossible, Stage, Subject
from lattegan.world import Thing, World

APART = 1.6  # between centres: two cubes cannot touch at any rotation

_COLOURS = {
    "gray": "gray|gray|grey|grey|{silver|charcoal|slate|ash|grayish|greyish}",
    "red": "red|red|red|{crimson|scarlet|ruby|reddish|cherry|maroon}",
    "blue": "blue|blue|blue|{navy|cobalt|navy blue|dark blue|royal blue|bluish|sapphire|deep blue}",
    "green": "green|green|green|{emerald|lime|dark green|forest green|greenish|olive}",
    "brown": "brown|brown|brown|{chocolate|tan|brownish|bronze|coffee|chestnut}",
    "purple": "purple|purple|purple|violet|{lavender|lilac|plum|purplish|mauve}",
    "cyan": "cyan|cyan|cyan|{teal|turquoise|aqua|light blue|sky blue|aquamarine|blue green}",
    "yellow": "yellow|yellow|yellow|{gold|golden|lemon|yellowish|bright yellow}",
}
_SHAPES = {
    "cube": "cube|cube|cube|box|block|{box|block|square|brick|crate|die|dice|cuboid|square block}",
    "sphere": "sphere|sphere|sphere|ball|ball|{orb|globe|marble|circle|round thing|round ball}",
    "cylinder": "cylinder|cylinder|cylinder|cylinder|{tube|can|pillar|column|barrel|drum|pipe|tin can}",
}
_OTHER_COLOURS = (
    "orange|pink|black|white|beige|rainbow|striped|transparent|polka dot|checkered|peach|cream|magenta|ivory"
)
_OTHER_THINGS = (
    "dog|cat|tree|sun|boy|girl|bird|duck|cloud|hat|table|apple|pizza|bear|person|airplane|rocket|cup|snake|man"
)


class SolidTeacher(Subject):
    twins, markers, needs_anchors, horizon, regional, two_relations = 0.25, False, 3, 0.43, 0.2, 0.35
    middle_spread, changes = 0.015, 18
    impossible_states = (
        f"{_OTHER_COLOURS}|{_OTHER_COLOURS}|bigger|smaller|larger|taller|huge|tiny|shiny|glow|spin|float|metal"
    )

    def __init__(self, world: World) -> None:
        super().__init__(world)
        self.parts = [tuple(name.split()) for name in world.kinds]
        self.names = [f"{{{_COLOURS[colour]}}} {{{_SHAPES[shape]}}}" for colour, shape in self.parts]
        self.groups = [(words, self._having(shape)) for shape, words in _SHAPES.items()] * 4
        self.groups += [
            (f"{{{words}}} {{one|one|object|thing|shape}}", self._having(c)) for c, words in _COLOURS.items()
        ] * 2
        self.words = {
            "above": "behind|behind|behind|behind|{in back of|beyond|at the back of|further back than|above|farther back than|{further|farther} {from the camera|away} than}",
            "below": "in front of|in front of|in front of|{infront of|ahead of|before|below|to the front of|{closer|nearer} {|to me|to the camera} than}",
            "above corner of": "{|to the|at the} {back|rear}",
            "below corner of": "{|to the|at the} front",
            "above loosely": "behind|further back|at the back",
            "below loosely": "in front|forward|closer",
            "up": "back|back|backward|backwards|{away from {me|the camera}|to the back|toward the back|up|into the distance}",
            "down": "forward|forward|forwards|{closer|nearer|{closer|nearer} to {me|the camera|us}|{toward|towards} {me|the camera|the front}|down|to the front}",
            "middle": "{at|in|in|in|to|right in|right at|smack in} the {|||very|exact} {center|center|middle|middle|centre}|{dead center|centered|center|middle}",
            "top": "{at|in|toward|towards|near|way in} the {|far|very} {back|back|background|rear|top|distance}|far away",
            "bottom": "{at|in|toward|towards|near} the {|very} {front|front|foreground|bottom}|{up|in} front|{close to|near} the camera",
            "top corner": "{|in the|at the|to the} {back|far back|rear|top|upper} $side {|corner}|{in|at} the back {on|to} the $side",
            "bottom corner": "{|in the|at the|to the} {front|front|bottom|lower} $side {|corner}|{in|at} the front {on|to} the $side",
            "top middle": "{|at the|in the} {back|top} {center|middle}",
            "bottom middle": "{|at the|in the} {front|bottom} {center|middle}|front and center",
        }

    def _having(self, part: str) -> set[int]:
        return {kind for kind, parts in enumerate(self.parts) if part in parts}

    def spots(self, kind: int) -> np.ndarray:
        a, b = self.arrays.uniform(-3, 3, (2, 200))
        return np.stack(project((a + b) / 2**0.5, (a - b) / 2**0.5), axis=1)

    def _floor(self, points: np.ndarray) -> np.ndarray:
        return np.stack(to_floor(points[..., 0], np.maximum(points[..., 1], 0.1)), axis=-1)

    def outlines(self, thing: Thing, points: np.ndarray) -> np.ndarray:
        reach = 0.063 + 0.085 * (points[:, 1] - 0.43)  # nearer solids look larger
        return np.stack([reach, 1.45 * reach, points[:, 1]], axis=1)

    def level(self, points: np.ndarray) -> np.ndarray:
        return self._floor(points) * (0.1, -0.065)

    def discomfort(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        floor = self._floor(points)
        overlap = np.maximum(APART - np.linalg.norm(floor[:, None] - self._floor(others), axis=2), 0).sum(1)
        overhang = np.maximum(np.abs(floor).sum(1) - 3 * 2**0.5, 0) + 30 * np.maximum(
            np.abs(points[:, 0] - 0.5) - 0.46, 0
        )
        return 2 * overlap + overhang

    def describe(self, thing: Thing, stage: Stage, vague: bool) -> tuple[Thing, str]:
        colour, shape = self.parts[thing.kind]
        if vague and self.rng.random() < 0.03:
            stage.checkable = False
            return thing, stage.say(_SHAPES[shape])
        pattern = (
            "$c $s|$c $s|$c $s|$c $s|$c $s|$c $s|{{nice|little|small|big|simple|plain|matte|solid|single|lovely} $c $s"
            "|$c {colored|coloured} $s|$s {in|that is|that's|colored|painted|which is|make it|a|} $c}"
        )
        return thing, stage.say(pattern, c=stage.say(_COLOURS[colour]), s=stage.say(_SHAPES[shape]))

    def change(self, stage: Stage) -> str:
        identity, old = stage.refer(unedited=True)
        thing, luck = stage.things[identity], self.rng.random()
        colour, shape = self.parts[thing.kind]
        kind = stage.absent_kind(self._having(shape) if luck < 0.5 else self._having(colour) if luck < 0.8 else ())
        if kind == thing.kind:
            raise Impossible
        stage.put(identity, thing._replace(kind=kind))
        stage.topic = "colour" if self.parts[kind][1] == shape else "shape"
        if luck < 0.45:
            pattern = (
                f"{phrases.BECOME}|{{paint|color|colour|recolor|recolour|repaint|dye|tint}} $old {{||in|to}} $state"
                "|{paint|color|recolor} $old $state|{change|switch|set} the {color|colour} of $old to $state"
                "|{give $old a $state {color|coat}|change $old {color|colour|from $was} to $state|$old should be $state not $was}"
            )
            state = stage.say(f"{{{_COLOURS[self.parts[kind][0]]}}} {{|||||instead}}")
            return stage.say(pattern, old=old, state=state, was=colour)
        if 0.5 <= luck < 0.75:
            pattern = f"{phrases.REPLACE}|{{change the shape of $old to $new|make $old $new {{but keep the color|of the same color}}}}"
            return stage.say(pattern, old=old, new=stage.say(f"a {{{_SHAPES[self.parts[kind][1]]}}} {{||||instead}}"))
        name = stage.say(f"{{{_COLOURS[self.parts[kind][0]]}}} one" if luck < 0.47 else self.names[kind])
        return stage.say(phrases.REPLACE, old=old, new=stage.say("a $name {|||instead}", name=name))

    def foreign(self, stage: Stage) -> str:
        luck, known = self.rng.random(), stage.say(self.rng.choice(list(_COLOURS.values())))
        if luck < 0.3:
            return stage.say(f"{{{_OTHER_COLOURS}}} {{{self.rng.choice(list(_SHAPES.values()))}}}")
        noun = (
            stage.say("cone|pyramid|torus|triangle|star|ring|prism" if luck < 0.45 else _OTHER_THINGS)
            if luck < 0.58
            else self.rng.choice(phrases.FOREIGN)
        )
        return f"{known} {noun}" if self.rng.random() < 0.6 else noun
