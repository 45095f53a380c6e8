// A model's example instructions, and what it knows.

import { byId, element, fill } from "./dom.js";
import { past } from "./tree.js";

export function showExamples({ model, drawing }, tell) {
  const told = new Set(drawing ? past(drawing).map((turn) => turn.instruction) : []);
  byId("examples-panel").hidden = model.examples.length === 0;
  fill(byId("examples"), model.examples.map((example, index) => {
    const attributes = { class: told.has(example) ? "told" : "", "data-key": index, click: () => tell(example) };
    return element("li", {}, element("button", attributes, example));
  }));
}

export function showKnowledge(model) {
  const list = (title, words) => element(
    "details",
    {},
    element("summary", {}, title, element("span", { class: "faint" }, ` ${words.length}`)),
    element("ul", { class: "chips" }, ...words.map((word) => element("li", {}, word))),
  );
  const lists = [["objects", model.kinds], ...Object.entries(model.traits)].filter(([, words]) => words.length);
  const facts = [model.description && `Trained on ${model.description}.`, model.licence && `Licence: ${model.licence}`];
  byId("knows").replaceChildren(
    ...lists.map(([title, words]) => list(title, words)),
    ...facts.filter(Boolean).map((fact) => element("p", { class: "faint" }, fact)),
  );
  byId("knows").querySelector("details")?.setAttribute("open", "");
}
