// The current picture with its overlays and caption.

import { blankCanvas } from "./api.js";
import { byId, element, setAvailable } from "./dom.js";
import { currentTurn, past } from "./tree.js";

export function showStage({ model, drawing, preferences }) {
  const turn = drawing && currentTurn(drawing);
  const [width, height] = (drawing ?? model).size;
  document.body.style.setProperty("--aspect", width / height);
  byId("picture").src = turn ? turn.images.picture : blankCanvas(model.name);
  byId("picture").alt = turn?.instruction ? `The picture after: ${turn.instruction}` : "The starting picture";

  const told = Boolean(turn) && turn.parent !== null;
  const available = { heat: told && "heat" in turn.images, mask: told, words: told && turn.attention.length > 0 };
  const shown = (name) => available[name] && (name === "words" ? preferences.words : preferences.layer === name);
  for (const button of document.querySelectorAll("[data-overlay]")) {
    setAvailable(button, available[button.dataset.overlay]);
    button.setAttribute("aria-pressed", shown(button.dataset.overlay));
  }
  const layer = ["heat", "mask"].find(shown);
  byId("overlay").hidden = !layer;
  byId("glow").className = layer ?? "";
  // Stacked copies add up, which lifts the faint parts of a map with one sharp peak.
  byId("glow").style.maskImage = layer ? Array(3).fill(`url("${turn.images[layer]}")`).join() : "";

  setAvailable(byId("undo"), told);
  setAvailable(byId("redo"), Boolean(turn?.children.length));
  for (const button of document.querySelectorAll("[data-download]")) setAvailable(button, Boolean(drawing));

  if (told) {
    const step = element("span", { class: "step" }, `Turn ${past(drawing).length - 1}`);
    const words = shown("words") ? turn.attention.flatMap(weighedWord) : [turn.instruction];
    byId("said").replaceChildren(step, ...words);
  } else {
    byId("said").replaceChildren(element("span", { class: "faint" }, "Describe one change at a time."));
  }
  const notes = [...(turn?.notes ?? []), drawing?.warning].filter(Boolean);
  byId("notes").replaceChildren(...notes.map((note) => element("li", {}, note)));
}

function weighedWord([word, weight]) {
  const mark = element("mark", { title: `attention ${weight.toFixed(2)}` }, word);
  mark.style.setProperty("--weight", weight);
  return [mark, " "];
}
