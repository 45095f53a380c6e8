// The current branch as a row of frames. It is one tab stop; the arrow keys move along it.

import { blankCanvas } from "./api.js";
import { byId, element, fill, thumbnail } from "./dom.js";
import { branches, currentTurn, future, past } from "./tree.js";

export function showFilmstrip({ model, drawing }, goTo) {
  const strip = byId("filmstrip");
  if (!drawing) {
    const blank = element("img", { src: blankCanvas(model.name), alt: "" });
    const frame = element("div", { class: "frame" }, blank, element("span", { class: "label" }, "Start"));
    strip.replaceChildren(element("li", {}, frame));
    return;
  }
  const done = past(drawing);
  const line = [...done, ...future(drawing, currentTurn(drawing))];
  const hadFocus = strip.contains(document.activeElement);
  fill(strip, line.map((turn, index) => {
    const isCurrent = turn.number === drawing.current;
    const forks = branches(drawing, turn).length;
    const frame = element(
      "button",
      {
        class: index < done.length ? "frame" : "frame undone",
        title: [turn.instruction, turn.summary].filter(Boolean).join("\n"),
        tabindex: isCurrent ? 0 : -1,
        "aria-current": isCurrent,
        click: () => goTo(turn.number),
        keydown: (event) => {
          const target = { ArrowLeft: index - 1, ArrowRight: index + 1, Home: 0, End: line.length - 1 }[event.key];
          if (!line[target] || event.altKey || event.metaKey) return;
          event.preventDefault();
          strip.children[target].firstChild.focus();
          goTo(line[target].number);
        },
      },
      thumbnail(turn),
      element("span", { class: "label" }, index > 0 && element("b", {}, `${index} `), index ? turn.instruction : "Start"),
      forks > 1 && element("span", { class: "badge" }, `${forks} branches`),
    );
    return element("li", {}, frame);
  }));
  const current = strip.children[done.length - 1];
  if (hadFocus) current.firstChild.focus({ preventScroll: true });
  strip.scrollLeft = current.offsetLeft + (current.offsetWidth - strip.clientWidth) / 2;
}
