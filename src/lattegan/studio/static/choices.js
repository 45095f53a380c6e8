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
  const offered = results.length > 1 ? results : [];
  fill(byId("candidates"), offered.map((other, index) => choice(other, `Candidate ${index + 1}`)));
  byId("offer").checked = alternativesWanted(state) > 0;
  byId("offer").disabled = !isSmall(drawing);
  byId("no-candidates").hidden = offered.length > 0;
  byId("no-candidates").textContent = !isSmall(drawing)
    ? "Candidates are off for a picture this large."
    : results.length ? "This turn has one result." : "Other ways to draw each turn will appear here.";

  const forks = turn ? branches(drawing, turn) : [];
  byId("branches-panel").hidden = forks.length < 2;
  fill(byId("branches"), (forks.length < 2 ? [] : forks).map((other) => {
    const length = future(drawing, other).length;
    const more = length > 0 && element("span", { class: "faint" }, ` and ${length} more`);
    return choice(other, undefined, element("span", { class: "label" }, other.instruction, more));
  }));
}
