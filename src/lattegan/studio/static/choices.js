// The current turn's candidates and branches.

import { byId, element, fill, thumbnail } from "./dom.js";
import { branches, candidates, currentTurn, future } from "./tree.js";

const OTHERS = 3;
const MAX_PIXELS = 4e6; // each candidate holds a whole picture

const isSmall = (drawing) => !drawing || drawing.size[0] * drawing.size[1] <= MAX_PIXELS;

export const alternativesWanted = ({ drawing, preferences }) => (preferences.offer && isSmall(drawing) ? OTHERS : 0);

export function showChoices(state, goTo) {
  const { drawing } = state;
  const turn = drawing && currentTurn(drawing);
  const choice = (other, label, ...contents) => {
    const attributes = { class: "frame", "aria-label": label, "aria-current": other === turn, "data-key": other.number };
    return element("button", { ...attributes, click: () => goTo(other.number) }, thumbnail(other), ...contents);
  };

  const results = turn ? candidates(drawing, turn) : [];
  const wanted = alternativesWanted(state);
  const cells = results.length > 1 ? results.map((other, index) => choice(other, `Candidate ${index + 1}`)) : [];
  // Empty slots keep the examples below from moving under the pointer.
  while (wanted && cells.length <= wanted) cells.push(element("div", { class: "slot" }));
  fill(byId("candidates"), cells);
  byId("offer").checked = wanted > 0;
  byId("offer").disabled = !isSmall(drawing);
  byId("too-large").hidden = isSmall(drawing);

  const forks = turn ? branches(drawing, turn) : [];
  byId("branches-panel").hidden = forks.length < 2;
  fill(byId("branches"), (forks.length < 2 ? [] : forks).map((other) => {
    const length = future(drawing, other).length;
    const more = length > 0 && element("span", { class: "faint" }, ` and ${length} more`);
    return choice(other, undefined, element("span", { class: "label" }, other.instruction, more));
  }));
}
