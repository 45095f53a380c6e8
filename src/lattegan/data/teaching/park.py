"""What the teacher needs to know of CoDraw's park."""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable

import numpy as np

from lattegan.data.edits import Transition
from lattegan.data.teaching import phrases
from lattegan.data.teaching.stage import Impossible, Stage, Subject
from lattegan.plan import Remark
from lattegan.world import Thing, World

_SYNONYMS = {
    "helicopter": "chopper|copter",
    "hot-air balloon": "hot air balloon|air balloon",
    "cloud": "cloud|{white|fluffy|plain|puffy|regular} cloud",
    "sun": "sun|{bright|shining|yellow} sun|sunshine",
    "lightning cloud": "{storm|thunder|stormy} cloud|thundercloud|thunderstorm|lightning {|bolt}|cloud with lightning",
    "rain cloud": "raincloud|{rainy|raining} cloud|rain|cloud with rain",
    "rocket": "rocket ship|spaceship|rocketship|space {shuttle|rocket}",
    "airplane": "plane|plane|aeroplane|jet|aircraft",
    "spring bee": "bee {|ride|toy|rider}|{bouncy|springy|bumble} bee|bee on a spring|spring {rider|toy}",
    "slide": "slide|{playground|pink} slide",
    "sandbox": "sand box|sandpit|sand pit",
    "grill": "barbecue|bbq|{bbq|barbecue|charcoal} grill|barbeque",
    "swing": "swing set|swings|swingset",
    "tent": "tent|camping tent",
    "table": "picnic {table|table|bench}",
    "pine tree": "pine|{fir|christmas|evergreen|spruce} tree|evergreen|fir|conifer",
    "oak tree": "oak|{leafy|bushy} tree",
    "apple tree": "apple tree|fruit tree|tree with apples",
    "boy": "mike|mike|{little|young} boy|{lad|guy}",
    "girl": "jenny|jenny|{little|young} girl|{lass|lady}",
    "bear": "grizzly {|bear}|brown bear",
    "cat": "kitty|kitten|{kitty|orange|tabby} cat",
    "dog": "puppy|puppy|doggy|pup|doggie|pooch|hound",
    "duck": "duckling|ducky|goose",
    "owl": "owl|{wise|brown|barn} owl",
    "snake": "serpent|green snake",
    "cap": "{baseball|ball|blue} cap|baseball hat",
    "crown": "{gold|golden|king's|royal} crown|tiara",
    "chef's hat": "{chef|chefs|cook's|baker's} hat",
    "pirate hat": "{pirate's|pirates} hat",
    "winter hat": "beanie|{wool|woolly|knit|snow|bobble|ski} {hat|cap}",
    "propeller hat": "propeller {cap|beanie}|{rainbow|spinner} hat",
    "witch's hat": "{witch|witches|wizard|wizard's|pointy} hat",
    "viking helmet": "viking hat|horned helmet|helmet",
    "glasses": "eyeglasses|spectacles|specs|{pair of|reading|purple} glasses",
    "sunglasses": "shades|{sun|dark} glasses|pair of {sunglasses|shades}",
    "pie": "pie|{apple|cherry} pie",
    "pizza": "pizza|pepperoni pizza",
    "hot dog": "hotdog|{frankfurter|sausage|wiener}",
    "ketchup": "ketchup bottle|bottle of ketchup|{catsup|tomato sauce}",
    "mustard": "mustard bottle|bottle of mustard",
    "hamburger": "burger|burger|cheeseburger",
    "drink": "soda|cup|{soft drink|beverage|cup of soda|soda cup|juice|cola}",
    "baseball": "baseball|base ball",
    "bucket": "pail|sand {bucket|pail}",
    "beach ball": "beachball",
    "basketball": "basketball|basket ball",
    "soccer ball": "soccer ball|soccerball",
    "tennis ball": "tennis ball",
    "football": "football|american football|rugby ball",
    "frisbee": "frisbee|flying {disc|disk}",
    "bat": "baseball bat",
    "balloons": "{bunch of|some|party} balloons",
    "glove": "{baseball|catcher's} {glove|mitt}|mitt",
    "shovel": "spade|toy shovel",
    "racket": "tennis {racket|racquet}|racquet",
    "kite": "kite",
    "campfire": "fire|bonfire|camp fire|fire pit",
}
_GROUPS = {
    "tree": "pine tree,oak tree,apple tree",
    "hat": "cap,crown,chef's hat,pirate hat,winter hat,propeller hat,witch's hat,viking helmet",
    "ball": "baseball,beach ball,basketball,soccer ball,tennis ball,football",
    "cloud": "cloud,rain cloud,lightning cloud",
    "kid|child": "boy,girl",
    "bird": "duck,owl",
    "balloon": "hot-air balloon,balloons",
    "animal": "bear,cat,dog,duck,owl,snake",
}
_SIZES = (
    "large|large|big|big|{huge|giant|enormous|massive|great big}",
    "medium|medium|{medium|mid|normal|average} {size|sized}",
    "small|small|tiny|little|{mini|teeny|wee}",
)
_FACES = (
    "angry|angry|mad|{furious|grumpy|cross|annoyed|scowling}",
    "laughing|laughing|{giggling|very happy|excited|cracking up}",
    "smiling|smiling|happy|{cheerful|smiley|content}",
    "sad|sad|{unhappy|frowning|crying|upset|gloomy|miserable}",
    "surprised|surprised|shocked|{scared|startled|amazed|astonished|frightened}",
)
_FACE_VERBS = (
    "scowl|get angry|look {mad|angry}",
    "laugh|giggle|burst out laughing",
    "smile|cheer up|look happy",
    "frown|cry|look sad",
    "gasp|look {surprised|shocked}",
)
_FACE_NOUNS = (
    "scowl|angry face",
    "laugh|big grin",
    "smile|happy face",
    "frown|sad face",
    "surprised face|look of surprise",
)
_POSES = (
    "{with|} {|both|his|her} {arms|hands} {out|stretched out|outstretched|out front}|reaching out",
    "{with|} {|both|his|her} {arms|hands} {up|raised|in the air}|cheering|jumping",
    "kicking",
    "running|running|{jogging|sprinting}",
    "{sitting|sitting|seated|} {cross legged|cross legged|criss cross|with legs crossed}",
    "sitting|sitting|sitting down|seated",
    "waving|waving|waving {hello|hi|goodbye}",
)
_POSE_VERBS = (
    "{hold|put|stretch|stick} {his|her|both} {arms|hands} out|reach out",
    "{raise|lift} {his|her|both} {arms|hands}|{put|throw} {his|her|both} {arms|hands} {up|in the air}|cheer|jump",
    "kick|do a kick",
    "run|run|jog|sprint|start running",
    "sit {|down} {cross legged|with legs crossed}|cross {his|her} legs",
    "sit|sit down|sit down|take a seat",
    "wave|wave {hello|hi|at me|goodbye}",
)
_FACING = "{facing|facing|facing|looking|turned|pointing|heading|that faces} {||to the|towards the} $side"
_ACT = "{make|make|have|let} $old $verb|$old {should|needs to|must|can|has to} $verb|{{i want|i'd like|get|tell} $old to $verb|{can|could} $old $verb}"
_NEAR_MISSES = (
    "{palm|willow|cherry|banana|dead} tree|{cowboy|top|straw|party|santa} hat|{golf|bowling|disco|crystal} ball|volleyball"
    "|ice cream {|cone}|{birthday|} cake|sandwich|french fries|popcorn|lollipop|salad|soup|orange|lemon|grapes|bread"
    "|hockey stick|golf club|jump rope|roller skates|{fishing rod|surfboard|sled|yo yo|doll|monkey bars|merry go round}"
    "|{baby|grandma|grandpa|farmer|doctor|policeman|firefighter|astronaut|cowboy|knight|princess|teacher|soldier}"
    "|{hamster|raccoon|hedgehog|moose|lizard|rhino|hippo|koala|skunk|beaver|llama|otter|worm|lobster|jellyfish|pony}"
    "|{flamingo|peacock|ostrich|parrot|eagle|rooster}|{ufo|parachute|satellite|drone|fireworks|full moon|stars}"
    "|{fire|garbage|pickup} truck|{police|race|sports} car|{swimming pool|street lamp|traffic light|trash can|sandcastle}"
    "|{jacket|coat|dress|cape|gloves and scarf|beard|mustache|wings|mask|earrings|belt}|{snow|fog|sunset|bush|log|puddle}"
)
_SIZE, _FLIP, _POSE, _FACE = range(4)


class ParkTeacher(Subject):
    twins, markers, needs_anchors, horizon, regional, two_relations = 0.06, True, 2, 0.48, 0.5, 0.04
    middle_spread, changes = 1.0, 30
    impossible_states = (
        "blue|pink|purple|green|red|black|transparent|upside down|sing|dance|sleep|swim|talk|glow|do a handstand"
    )

    def __init__(self, world: World, steps: Iterable[Transition], outline: Callable[[Thing], tuple]) -> None:
        super().__init__(world)
        self.outline = outline
        index = {name: kind for kind, name in enumerate(world.kinds)}
        self.names = [f"{name.replace('-', ' ')}|{{{_SYNONYMS[name]}}}" for name in world.kinds]
        self.groups = [(words, {index[name] for name in names.split(",")}) for words, names in _GROUPS.items()]
        self.children = {index["boy"]: ("him|him|he", "his"), index["girl"]: ("her|her|she", "her")}
        self.worn = set(range(index["cap"], index["sunglasses"] + 1))
        self.held = set(range(index["pie"], index["kite"] + 1))
        self.perches = {index["table"]: "on|on top of", index["sandbox"]: "in|inside"} | dict.fromkeys(
            self.groups[0][1], "in|up in"
        )
        self.seen: dict[int, list[Thing]] = defaultdict(list)
        votes: Counter[int] = Counter()
        heads = defaultdict(list)
        for step in steps:
            for thing in (step.turn.things[identity] for identity in step.added):
                self.seen[thing.kind].append(thing)
                for child in (other for other in step.turn.things.values() if self._wears(other, thing)):
                    heads[child.traits[:_FACE]].append((thing.x - child.x, thing.y - child.y))
                if step.only_adds_one and (said := re.search(r"(?:facing|faces) (left|right)", step.turn.instruction)):
                    votes[thing.kind] += 1 if (said[1] == "left") == thing.traits[_FLIP] else -1
        # The clip art does not all face one way; people's words tell which flip faces left.
        self.flip_for_left = {kind: int(vote > 0) for kind, vote in votes.items() if abs(vote) >= 5}
        self.flip_for_left |= dict.fromkeys(self.children, 1)
        self.heads = {traits: np.median(offsets, axis=0) for traits, offsets in heads.items()}
        self.centres = {kind: np.array([thing[1:3] for thing in things]) for kind, things in self.seen.items()}
        self.words = {
            "above": "above|above|over|{up above|higher than}",
            "below": "below|under|beneath|underneath|{in front of|lower than}",
            "above corner of": "{|to the|at the} {top|upper}",
            "below corner of": "{|to the|at the} {bottom|lower}",
            "above loosely": "above|higher up|higher",
            "below loosely": "below|lower down|lower",
            "up": "up|up|higher|higher up|upward|upwards",
            "down": "down|down|lower|lower down|downward|downwards",
            "middle": "{at|in|in|in|to|right in|smack in} the {center|center|middle|middle|centre}|{dead center|centered|center|middle}",
            "top": "{at|near|to|toward|along} the {|very} top|{|up|high} in the sky|up {high|top}|{|flying} high up|into the sky",
            "bottom": "{at|near|to|toward|along} the {|very} bottom|{|down} {on|in|onto} the {grass|ground|lawn}|in the foreground|down low",
            "top corner": "{|in the|in the|at the|to the|up in the} {top|upper} $side {|corner}|{in the sky|up high|at the top} {on|to} the $side|{on|in} the $side {|side} of the sky",
            "bottom corner": "{|in the|in the|at the|to the|down in the} {bottom|lower} $side {|corner}|{on the grass|at the bottom} {on|to} the $side|on the $side {|side} of the {grass|lawn}",
            "top middle": "{|at the|in the|to the} {top|upper} {center|middle}|in the {middle|center} of the sky",
            "bottom middle": "{|at the|in the|to the} {bottom|lower} {center|middle}|in the {middle|center} of the {grass|lawn|field}",
        }

    def spots(self, kind: int) -> np.ndarray:
        known = self.centres.get(kind, np.array([[0.5, 0.6]]))
        points = known[self.arrays.integers(len(known), size=120)] + self.arrays.normal(size=(120, 2)) * 0.01
        points[60:, 0] = 1 - points[60:, 0]
        return points

    def discomfort(self, points: np.ndarray, others: np.ndarray) -> np.ndarray:
        overlap = np.maximum(0.11 - np.linalg.norm(points[:, None] - others, axis=2), 0).sum(1)
        return overlap + 3 * np.maximum(np.abs(points - 0.5) - 0.46, 0).sum(1)

    def outlines(self, thing: Thing, points: np.ndarray) -> np.ndarray:
        return np.array([self.outline(thing)]).repeat(len(points), axis=0)

    def _wears(self, child: Thing, thing: Thing) -> bool:
        on_head = abs(thing.x - child.x) < 0.07 and -0.3 < thing.y - child.y < 0
        return child.kind in self.children and thing.kind in self.worn and on_head

    def riders(self, things: dict[int, Thing], identity: int, new: Thing) -> dict[int, Thing]:
        old, found = things[identity], {}
        was, now = (self.heads.get(child.traits[:_FACE]) for child in (old, new))
        if new.kind not in self.children or was is None or now is None:
            return {}
        for number, hat in ((number, thing) for number, thing in things.items() if self._wears(old, thing)):
            x, y = (np.add(hat[1:3], new[1:3]) - old[1:3] + now - was).round(4).tolist()
            traits = (new.traits[t] if new.traits[t] != old.traits[t] else hat.traits[t] for t in (_SIZE, _FLIP))
            found[number] = Thing(hat.kind, x, y, (*traits, *hat.traits[_POSE:]))
        return found

    def traits(self, kind: int) -> tuple[int, ...]:
        return self.rng.choice(self.seen[kind]).traits if self.seen[kind] else (1, 0, 0, 0)

    def pronouns(self, kind: int) -> tuple[str, str] | None:
        return self.children.get(kind)

    def _with(self, thing: Thing, stage: Stage, trait: int, value: int) -> Thing:
        name, values = list(self.world.traits.items())[trait]
        stage.stated["traits"].setdefault(stage.name(thing), {})[name] = values[value]
        return thing._replace(traits=(*thing.traits[:trait], value, *thing.traits[trait + 1 :]))

    def _side(self, kind: int, flip: int) -> str:
        return "left" if flip == self.flip_for_left[kind] else "right"

    def describe(self, thing: Thing, stage: Stage, vague: bool) -> tuple[Thing, str]:
        rng, name = self.rng, stage.say(self.names[thing.kind])
        if (
            vague
            and rng.random() < 0.08
            and (groups := [words for words, kinds in self.groups[:3] if thing.kind in kinds])
        ):
            name, stage.checkable = groups[0], False
        before: list[str] = []
        after: list[str] = []
        if rng.random() < 0.45 and not name.startswith("little"):
            thing = self._with(thing, stage, _SIZE, rng.randrange(3))
            (before if rng.random() < 0.9 else after).append(stage.say(_SIZES[thing.traits[_SIZE]]))
        elif rng.random() < 0.1:
            before.append(stage.say("nice|cute|lovely|pretty|friendly|tasty|simple|beautiful|fun|cool"))
        for trait, words in ((_FACE, _FACES), (_POSE, _POSES)) if thing.kind in self.children else ():
            if rng.random() < 0.6:
                thing = self._with(thing, stage, trait, rng.randrange(len(words)))
                word = stage.say(words[thing.traits[trait]])
                (before if " " not in word and rng.random() < 0.6 else after).append(
                    stage.say("{|||who is|and} $word", word=word) if " " in word else word
                )
        if thing.kind in self.flip_for_left and rng.random() < (0.45 if thing.kind in self.children else 0.2):
            thing = self._with(thing, stage, _FLIP, rng.randrange(2))
            after.append(stage.say(_FACING, side=self._side(thing.kind, thing.traits[_FLIP])))
        rng.shuffle(after)
        return thing, " ".join([*before, name, *after])

    def reworded(self, new: str, where: str) -> tuple[str, str]:
        tail = re.search(r" (?:with |who is |facing |looking |turned |sitting|running|waving|kicking|laughing)", new)
        if not tail or tail.start() < 6:
            return new, where
        return new[: tail.start()], where + new[tail.start() :]

    def change(self, stage: Stage) -> str:
        rng = self.rng
        stage.topic = topic = rng.choices(("size", "facing", "pose", "face", "swap"), (5, 4, 5, 5, 3))[0]
        kinds = self.children if topic in ("pose", "face") else self.flip_for_left if topic == "facing" else ()
        identity, old = stage.refer(unedited=True, kinds=kinds)
        thing = stage.things[identity]
        if topic == "swap":
            similar = [kind for kind in range(thing.kind - 5, thing.kind + 6) if 0 <= kind < len(self.names)]
            kind = stage.absent_kind(similar if rng.random() < 0.7 else ())
            stage.put(identity, thing._replace(kind=kind, traits=thing.traits[:2] + self.traits(kind)[2:]))
            return stage.say(phrases.REPLACE, old=old, new=stage.some(stage.say(self.names[kind])))
        trait = ("size", "facing", "pose", "face").index(topic)
        if topic == "size" and thing.traits[_SIZE] != 1 and not stage.edited and rng.random() < 0.1:
            stage.remarks.add(Remark.IDLE)  # it is already as large, or as small, as it comes
            state = "bigger|larger|even bigger" if thing.traits[_SIZE] == 0 else "smaller|even smaller"
            return stage.say(phrases.BECOME, old=old, state=stage.say(state))
        value = rng.choice([v for v in range(self.world.trait_counts[trait]) if v != thing.traits[trait]])
        changed = self._with(thing, stage, trait, value)
        if topic == "size":
            text = self._resize(stage, old, thing.traits[_SIZE], value)
        elif topic == "facing":
            turn = (
                "{flip|mirror|reverse} $old {|||around|horizontally}|{turn|spin} $old {around|round|the other way}"
                "|{turn|flip|point|face} $old {|to the|to face|so it faces|so it looks} $side"
            )
            verb = stage.say(
                "{face|face|look|turn|point} {$side|$side|to the $side|the {other|opposite} {way|direction}}",
                side=self._side(thing.kind, value),
            )
            text = stage.say(
                f"{turn}|{_ACT}|$old should be facing $side", old=old, verb=verb, side=self._side(thing.kind, value)
            )
        else:
            states, verbs = (_POSES, _POSE_VERBS) if topic == "pose" else (_FACES, _FACE_VERBS)
            state, verb = stage.say(states[value]), stage.say(verbs[value])
            other = _FACE if topic == "pose" else _POSE
            if rng.random() < 0.12:
                changed = self._with(changed, stage, other, rng.randrange(self.world.trait_counts[other]))
                state += " and " + stage.say((_FACES if other == _FACE else _POSES)[changed.traits[other]])
                pattern = phrases.BECOME
            else:
                noun = "{face|expression|look}" if topic == "face" else "pose"
                pattern = f"{phrases.BECOME}|{_ACT}|{{give $old a $state {noun}|change $old {noun} to $state|$old is $state now|now $old is $state}}"
                if old in ("he", "she") and rng.random() < 0.6:
                    pattern = "{now|} $old's $state|$old's $state now|$old {is|looks} $state"
                elif stage.edited and rng.random() < 0.35:  # "have the boy sit and the girl run"
                    pattern = "$old $verb|$old $state"
                if topic == "face" and rng.random() < 0.12:
                    pattern = f"{{put|draw|}} a {{{_FACE_NOUNS[value]}}} {{on|for}} $old {{|face}}|give $old a {{{_FACE_NOUNS[value]}}}|{{{_FACE_NOUNS[value]}}} {{for|on}} $old"
            text = stage.say(pattern, old=old, state=state, verb=verb)
        stage.put(identity, changed)
        return text

    def _resize(self, stage: Stage, old: str, was: int, size: int) -> str:
        if abs(size - was) == 2 or self.rng.random() < 0.4:
            state = stage.say(
                _SIZES[size]
                + ("|{much|way|a lot} " + ("smaller" if size else "bigger") if abs(size - was) == 2 else "")
            )
            return stage.say(
                f"{phrases.BECOME}|{{resize|scale|{'shrink' if size > was else 'enlarge'}}} $old {{||{'down' if size > was else 'up'}}} to $state",
                old=old,
                state=state,
            )
        words = ("bigger|larger", "enlarge|grow|scale up|blow up|increase the size of", "small|tiny")
        if size > was:
            words = (
                "smaller|smaller|tinier",
                "shrink|shrink|scale down|reduce|{reduce|decrease} the size of",
                "big|large",
            )
        state, verb, fault = map(stage.say, words)
        pattern = (
            f"{phrases.BECOME}|$verb $old {{{phrases.MORE}}}|$verb $old|$old is too $fault {{|make it $state|$verb it}}"
        )
        return stage.say(
            pattern,
            old=old,
            state=stage.say("{|||a bit|a little|one size|slightly} $s", s=state),
            verb=verb,
            fault=fault,
        )

    def foreign(self, stage: Stage) -> str:
        noun = stage.say(_NEAR_MISSES) if self.rng.random() < 0.35 else self.rng.choice(phrases.FOREIGN)
        return stage.say("{||||big|small|large|little|red|cute|tall|happy|yellow|wooden} $noun", noun=noun)

    def retell(self, step: Transition) -> tuple[Stage, str] | None:
        if not step.added:
            return None
        thing = step.turn.things[identity := self.rng.choice(step.added)]
        scene = {other: held for other, held in step.turn.things.items() if other != identity}
        stage = Stage(self, scene, {other: step.ages_after[other] for other in scene}, self.rng)
        for host in scene.values():
            across, down = abs(thing.x - host.x), thing.y - host.y
            if self._wears(host, thing):
                pattern = (
                    "{put|place|add|stick|pop|} $new on $host {||head}|give $host $new {||to wear}|$host {is wearing|wears|should wear|needs|gets} $new"
                    "|{make|let|have} $host wear $new|$new for $host"
                )
            elif host.kind in self.children and thing.kind in self.held and across < 0.16 and abs(down) < 0.12:
                pattern = "{give|hand} $host $new {||to hold}|$host {is holding|holds|should hold|has} $new|{put|place|} $new in $host hand|$host {needs|gets|wants} $new"
            elif host.kind in self.perches and thing.kind > max(self.children) and across < 0.14 and -0.2 < down < 0.04:
                pattern = f"{{put|place|add|set|draw|}} $new {{|||sitting}} {{{self.perches[host.kind]}}} $host"
            else:
                continue
            name = stage.say(f"the {{{self.names[host.kind]}}}")
            if host.kind in self.children and self.rng.random() < 0.4:
                name = stage.say("|".join(self.children[host.kind]))
            stage.put(None, thing)
            return stage, stage.say(pattern, new=stage.some(stage.say(self.names[thing.kind])), host=name)
        raise Impossible
