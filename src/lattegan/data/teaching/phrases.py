"""Ways to say things in any world. `{a|b}` picks one, braces nest, and `$name` is filled in afterwards."""

import random
import re
from string import Template

_CHOICE = re.compile(r"\{([^{}]*)\}")
_NAMED = re.compile(r"\b(?:the|that|a|one|some|a new) (?=mike|jenny)")  # a name takes no article


def say(pattern: str, rng: random.Random, **slots: str) -> str:
    text, picks = "{" + pattern + "}", 1
    while picks:
        text, picks = _CHOICE.subn(lambda match: rng.choice(match[1].split("|")), text)
    return _NAMED.sub("", " ".join(Template(text).substitute(slots).split()))


OPENING = (
    "please|pls|plz|{can|could|would|will} {you|you|u|we} {||please|kindly|maybe|just}|now|next|then|and|also|ok|okay"
    "|ok now|alright|actually|hmm|oh|oops|wait|no|hey|hi|hello|so|just|kindly|finally|lastly|first|after that|sorry"
    "|{great|good|nice|cool|perfect|thanks|lovely|looks good} {|now|next}|{let's|lets|let us}|go ahead and|maybe|yes"
    "|{i'd like|i would like|i want|i need} you to|on second thought|i changed my mind|i think {|we should|you should}"
    "|{to start|to begin|for starters|to finish|one more thing|last thing|one last thing}|{be so kind as|time|try} to"
    "|{would it be|is it} possible to|do me a favor and|never mind|scratch that|my {bad|mistake}|if you {can|could}|last"
)
CLOSING = (
    "please|please|pls|plz|thanks|thank you|thx|ty|for me|now|too|as well|ok|if you {can|could|would|don't mind}|again"
    "|if possible|will you|would you|cheers|then|next|after all|this time|when you {can|get a chance}|would be great"
)
FILLER = (
    "just|also|really|maybe|now|please|kind of|like|um|simply|over|there|again|actually|perhaps|somewhere|a bit|still"
)
JOINING = "and|and|and|then|and then|and also|also||and after that|plus|but|and now"

_PUT = (
    "add|add|add|add in|put|put|put in|put down|place|place|draw|draw me|insert|create|make|make me|paint|drop|drop in"
    "|set|set down|stick|pop|throw in|toss in|include|position|spawn|generate|render|sketch|show|show me|give me|gimme"
    "|{i want|i'd like|i would like|i need|we need|i'd love} {||to see|to have}|{can|could|may} {i|we} {have|get}"
    "|{let's|lets} {have|get|do|add|put}|{how|what} about {||adding|putting}|there {is|should be|needs to be}|there's"
    "|{start|begin|start off|finish} with|bring in|plop|let there be|would you mind {adding|putting|drawing}|needs"
    "|hang|plant|park|set up|stand|lay|squeeze in|try|we have|it needs|the {picture|scene} needs"
    "|{pitch|build|leave|fly|erect|introduce|plonk|slap|stack|rest|pencil in|doodle|produce|go with|find room for|get me}"
    "|{need|want|any chance of|there should also be|let me have|i'd also like|we could use|it could use|time for|is there room for}"
)
ADD = (
    f"{{{_PUT}}} $new $where|{{{_PUT}}} $new $where|{{{_PUT}}} $new $where|$new $where|$where {{{_PUT}}} $new"
    f"|{{$where {{|goes|comes|sits|is}} $new|{{{_PUT}}} $new and {{put|place|set|stick}} it $where"
    "|$new {goes|should go|should be|sits|is|belongs|would look good|would be nice|placed|needs to go} $where}"
    f"|{{$where {{stands|lies|we have|you see|belongs}} $new|{{{_PUT}}} $new {{down|in|over|here|there|up}} $where"
    f"|{{{_PUT}}} $new {{and have it be|so that it is|that is|which goes|it goes|it should be|and keep it|standing}} $where}}"
)
ADD_WITH_VERB = f"{{{_PUT}}} $new $where"
ADD_ANYWHERE = (
    f"{{{_PUT}}} $new {{||||somewhere|anywhere|there|in there|in|wherever {{|you like|you want|it fits}}|{{to|in}} the {{scene|picture}}}}"
    f"|{{{_PUT}}} $new|{{$new|$new|$new would be nice|$new {{anywhere|somewhere}}}}"
)
REMOVE = (
    "{remove|remove|delete|delete|erase|get rid of|take away|take out|take off|lose|ditch|scrap|drop|eliminate|clear"
    "|clear away|wipe out|wipe|rub out|cut|discard|destroy|kill|nix|trash|toss|hide|throw away|throw out|axe|bin|undo"
    "|do away with|would you mind {removing|deleting}|no more|no need for|forget|bye bye|away with"
    "|{chop down|cut down|tear down|take down|put away|pack up|banish|zap|vanish|omit|exclude|leave out|dump|get out}"
    "|{i'd rather not have|we can do without|i'm done with|i'm tired of|no|without|say goodbye to|let's not have}} $old"
    " {|||||{from|out of} the {scene|picture|image|drawing|canvas|floor}|{remove it|take it away}|completely|entirely|altogether|again}"
    "|{remove|delete|erase|get rid of} $old"
    "|{{take|get|throw|cut|rub|wipe|send|clear} $old {away|out|off|off the picture|out of {there|here|the picture|the scene}}"
    "|{make|have|let} $old {disappear|vanish|go away|leave}|{i|we} {don't|do not|dont|no longer} {want|need|like} $old"
    " {|anymore|any more|there|{remove|delete|erase|get rid of} it|take it {away|out}}|i want $old {gone|removed|out}}"
    "|$old {{should|can|must|has to|needs to} {go|go away|be removed|be deleted|disappear|vanish|leave|be gone}|gone"
    "|{shouldn't|should not} be there|{remove|delete|erase|get rid of} it|was a mistake {|remove it}|is not needed"
    "|{doesn't|does not} belong {|here}|out|goes away|can go {|now} {remove|delete} it}"
)
CLEAR = (
    "{remove|delete|erase|clear|get rid of} {everything|it all|all objects}|clear the {scene|canvas|picture}|start over"
)
_SHIFT = (
    "move|move|move|move|shift|slide|push|nudge|drag|scoot|pull|bring|bump|relocate|reposition|put|place|roll|shove"
    "|would you mind moving|send|take|inch|budge|{carry|walk|fly|float|scooch|transfer|get|set|stand|draw}"
)
MOVE = (
    f"{{{_SHIFT}}} $old $where|{{{_SHIFT}}} $old $where|{{{_SHIFT}}} $old {{|over|so it's|so it is|so that it sits}} $where"
    "|{$old {should be|should go|needs to be|needs to go|needs to move|should move|should sit|goes|belongs|has to go"
    "|would look better|could go} $where|$old move it $where|{i want|i'd like|can i have|have} $old {|moved} $where"
    "|$old $where {|instead}"
    "|{have|let|make|could|can} $old {go|stand|sit|be|move|float} $where {|instead}|$old belongs $where move it there}"
)
MUCH = (
    "||||{a bit|a little|slightly|a little bit|a touch|a tad|some|just a bit|a smidge}|{further|farther|more|way|a lot}"
)
MORE = "|||||a bit|a little|some|more|some more|slightly|a touch|a tad"
BECOME = (
    "{make|make|make|turn|change|switch|set|have} $old $state|{change|switch|turn|set} $old to {|be} $state"
    "|$old {should be|needs to be|should become|ought to be|must be|would look better|is now|has to be|becomes} $state"
    "|{{i want|i'd like|i would like|i'd prefer|i'd rather have} $old {|to be} $state|{can|could} $old be $state"
    "|$old make it $state|$old $state instead|let $old be $state}"
)
REPLACE = (
    "{turn|change|convert|transform|morph|make|reshape} $old {into|into|to} $new|{replace|substitute} $old {with|by} $new"
    "|{swap|switch|exchange|trade|change|swap out} $old {|out} {for|with|to} $new|make $old $new"
    "|{$old {should be|should become|becomes|needs to be|ought to be} $new|instead of $old {|put|use|draw|i want} $new"
    "|{|put|use|draw|i want} $new {instead of|in place of|rather than} $old|{i want|i'd like} $old to be $new"
    "|{can|could} $old be $new|$old {make it|turn it into|change it to} $new}"
)
LATEST = (
    "it|it|it|it|it|that|{that|this} {one|thing|object}|this"
    "|{the {last|latest|newest|previous|most recent|new} {one|object|thing}|{what|the one|the thing} you just {added|drew}}"
)
ANOTHER = "another|another|a second|one more|an extra|an additional"
SEVERAL = "two|two|three|2|3|a couple of|a few|several|four|a pair of"

SIDES = {
    "left": "{to the left of|to the left of|left of|on the left of|{on|to|at} the left {|hand} side of|left from} $other",
    "right": "{to the right of|to the right of|right of|on the right of|{on|to|at} the right {|hand} side of} $other",
}
OWN_SIDE = "{to|on|at} $owner $side {|||side}"
NEAR = "{next to|beside|near|by|close to|right next to|alongside|closer to|nearer to|right beside} $other"
SIDEWAYS = "$side|$side|to the $side|to the $side|{toward|towards|over to|over to} the $side {||side}"
EDGE = "{on|on|at|to|in|over on|over to|toward|towards|near|off to|somewhere on} the {||||far} $side {|||side|edge|hand side|half}|{far|} $side {|side}"
WHOLE = "|||||of the {picture|scene|image|canvas|frame|screen}"

IDLE = (
    "hello|hi|hi there|hey|hey there|good {morning|evening|afternoon|night}|{thanks|thank you} {|so much|a lot|for that}"
    "|how are you {|today|doing}|{what's|what is} {your name|up|the time|the weather {|like|today}|for dinner|new|this}"
    "|who {are you|made you|won the {game|match}|is the president|drew this}|what {time|day} is it|tell me a {joke|story}"
    "|{that|this|it} {looks|is} {great|good|nice|fine|perfect|lovely|awful|beautiful|interesting|cool|weird|amazing}"
    "|{nice|good|great} {job|work|one|picture}|well done|{i'm|i am} {bored|tired|hungry|thinking|back|not sure|done}"
    "|i {love|like|hate} {it|this|that|drawing|mondays|music|this picture|your work}|never mind|nothing|no|yes|ok|okay"
    "|{one|just a} {sec|moment|minute}|hang on|alright|i have no idea|just {checking|looking|wondering}|{not sure|maybe later}|hmm|um|uh|lol|haha|wow|oops|test|testing {|1 2 3}|bye|goodbye|see you {|later|tomorrow}|brb|hold on|wait|wait a {second|moment}"
    "|{let me|give me a {minute|second} to} think|are you {there|a robot|real|an ai|human|sure|ready|listening}|can you hear me"
    "|what {can|do} you {do|think}|how {does this|do you} work|help|{leave|keep} {it|everything} {alone|as it is|as is|the same}"
    "|{don't|do not} {change|do|touch|add} anything|that's {all|it|enough}|i {don't|do not} know {|what to {say|draw}}"
    "|what is {2|two|7|ten} {plus|times} {2|two|three|12}|what is the {capital|meaning|price} of $word|{why|where} is $word"
    "|do you {like|know|have|speak} $word|{my|our|the} $word {is|was} {late|broken|tomorrow|over|boring|expensive}"
    "|i {had|went to|forgot|bought|watched} {|a|my|the} $word {|today|yesterday|last night}|{write|sing|send} {|me} {a poem|a song|an email}"
    "|how {many|much} {objects|things|shapes|$word} {are there|do you see}|is {this|it} {working|on|free|finished|saved}"
    "|$word $word|$word $word $word $word|$junk|$junk $junk|$junk $junk $junk|{1|12|42|123|12345|0}|blah blah {|blah}|lorem ipsum {|dolor sit amet}"
    "|{i|we|you|they} {have|need|want|think|said|should|will} {to|the|a|that} $word $word|it's {a nice day|late|cold in here|my birthday}"
)
BEYOND = (
    "{rotate|tilt|blur|stretch|squash|melt|animate|outline|darken|brighten|break|burn|split|crush|fade} $old"
    " {||by 45 degrees|by 90 degrees|a bit|in half}|{turn|flip} $old upside down|{make|have} $old {explode|speak|bounce}"
    "|{make|turn} it {night|dark|winter|snow|black and white|three dimensional|a photo}|zoom {in|out} {|on $old}"
    "|{change|make|paint|turn} the {background|sky|grass|floor|ground} {|to} {black|red|pink|purple|white|darker}"
    "|write {my name|hello|the word $noun|some text|a caption} {|on $old|at the top}|{crop|blur|rotate} the {picture|image}"
)
COMMENT = (
    "{i like|i love|nice|good job on|thanks for} $old|$old {looks|is} {great|good|nice|fine|perfect|cute|lovely}"
    "|{where is|what color is|how big is|do you like|can you see|why did you draw|what do you think of} $old"
    "|$old reminds me of {my|a} {friend|childhood|school|home}|{is|isn't} $old {nice|cute|real|big|the same size}|what kind is $old"
    "|{don't|do not} {move|remove|touch|change|delete} $old|{leave|keep} $old {alone|as it is|where it is}"
)

# Things that neither world can draw.
_FOREIGN = """
elephant giraffe lion tiger zebra monkey horse cow pig sheep goat rabbit mouse squirrel fox wolf deer frog turtle fish
shark whale dolphin octopus crab penguin spider butterfly ant dinosaur dragon unicorn robot alien monster ghost zombie
wizard mermaid clown snowman camel kangaroo panda crocodile gorilla donkey snail ladybug car truck bus train bicycle
bike motorcycle boat ship submarine tractor scooter skateboard taxi ambulance tank canoe wagon house castle tower bridge
barn church school skyscraper lighthouse windmill fence wall door window road fountain statue mailbox ladder stairs
mountain volcano river lake pond ocean waterfall island cave rock hill cactus flower rose tulip mushroom leaf moon star
rainbow planet comet tornado snowflake chair sofa couch bed lamp desk mirror clock television laptop phone computer
camera book pencil key vase teapot fridge toaster pillow carpet candle umbrella guitar piano violin trumpet sword
gun hammer wrench flag trophy anchor backpack suitcase shoe boot scarf tie necklace watch banana carrot strawberry
pineapple watermelon cheese egg taco sushi cookie pancake spaghetti cone pyramid torus triangle ring donut prism hexagon
pentagon octagon diamond heart arrow spiral wedge dodecahedron tetrahedron crescent helix arch cross trapezoid trampoline
seesaw carousel hammock tunnel igloo skeleton pumpkin telescope wheel coin sign bottle spoon knife basket broom bathtub
"""
FOREIGN = _FOREIGN.split()
