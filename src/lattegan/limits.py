"""The most that is accepted, in drawing and in data alike."""

MAX_CHARACTERS, MAX_WORDS = 4000, 500  # of an instruction
MAX_TURNS = 2000  # of a drawing or a dialogue
MAX_PIXELS = 50_000_000
