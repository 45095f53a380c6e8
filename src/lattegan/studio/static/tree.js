// Reading a drawing's tree of turns.

export const currentTurn = (drawing) => drawing.turns[drawing.current];

// From the starting picture to the current turn.
export function past(drawing) {
  const turns = [];
  for (let turn = currentTurn(drawing); turn; turn = drawing.turns[turn.parent]) turns.unshift(turn);
  return turns;
}

// The turns that redo would go through after `turn`.
export function future(drawing, turn) {
  const turns = [];
  while ((turn = drawing.turns[turn.children.at(-1)])) turns.push(turn);
  return turns;
}

const siblings = (drawing, turn) => (drawing.turns[turn.parent]?.children ?? []).map((number) => drawing.turns[number]);

// Every result of this turn's instruction on the same picture, itself included.
export function candidates(drawing, turn) {
  const same = siblings(drawing, turn).filter((other) => other.instruction === turn.instruction);
  return same.sort((a, b) => a.number - b.number);
}

// One turn for each instruction given to the same picture: the candidate that was visited last.
export function branches(drawing, turn) {
  const latest = new Map(siblings(drawing, turn).map((other) => [other.instruction, other]));
  return [...latest.values()].sort((a, b) => a.number - b.number);
}
