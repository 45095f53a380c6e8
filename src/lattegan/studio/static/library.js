// The drawings that this browser has made. The server lists none, so that no client can find another's.

import { byId, element } from "./dom.js";
import { past } from "./tree.js";

const PREFIX = "drawing:"; // a key each, so that two tabs never write over each other's list

export function remember(drawing) {
  const turns = past(drawing).slice(1);
  const title = (turns[0] ?? drawing.turns[1])?.instruction.slice(0, 120) ?? "No turns yet";
  const entry = { id: drawing.id, title, model: drawing.model, turns: turns.length, time: Date.now() };
  localStorage.setItem(PREFIX + drawing.id, JSON.stringify(entry));
}

export const forget = (id) => localStorage.removeItem(PREFIX + id);

export function showLibrary(remove) {
  const keys = Object.keys(localStorage).filter((key) => key.startsWith(PREFIX));
  const entries = keys.map((key) => JSON.parse(localStorage.getItem(key))).sort((a, b) => b.time - a.time);
  const rows = entries.map(({ id, title, model, turns, time }) => {
    const date = new Date(time).toLocaleString([], { dateStyle: "medium", timeStyle: "short" });
    const facts = element("span", { class: "faint" }, `${model} · ${turns} turn${turns === 1 ? "" : "s"} · ${date}`);
    const link = element("a", { href: `#${id}`, click: () => byId("library").close() }, element("b", {}, title), facts);
    const ask = () => confirm(`Delete "${title}" and all its branches? This cannot be undone.`) && remove(id);
    return element("li", {}, link, element("button", { "aria-label": `Delete ${title}`, click: ask }, "Delete"));
  });
  byId("kept").replaceChildren(...(rows.length ? rows : [element("li", { class: "faint" }, "None yet.")]));
}
