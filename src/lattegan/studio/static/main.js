// The page's state and what the user can do to it. The server holds the drawing, and the address holds its id.

import * as api from "./api.js";
import { alternativesWanted, showChoices } from "./choices.js";
import { byId, element, onPress } from "./dom.js";
import { showFilmstrip } from "./filmstrip.js";
import { showExamples, showKnowledge } from "./guide.js";
import { forget, remember, showLibrary } from "./library.js";
import { showStage } from "./stage.js";
import { currentTurn } from "./tree.js";

const input = byId("instruction");
const preferences = { layer: null, words: true, offer: true, ...JSON.parse(localStorage.getItem("preferences")) };
const state = { studio: null, model: null, drawing: null, preferences };
let queue = Promise.resolve();
let waiting = 0;

const dismissError = () => byId("error").replaceChildren();

// Actions run in the order they were asked for, so typing ahead of the model loses nothing.
function act(action) {
  waiting += 1;
  dismissError();
  document.body.setAttribute("aria-busy", true);
  queue = queue
    .then(action)
    .catch((error) => (byId("error").textContent = error.message))
    .finally(() => document.body.setAttribute("aria-busy", (waiting -= 1) > 0));
}

function render() {
  showStage(state);
  showFilmstrip(state, goTo);
  showChoices(state, goTo);
  showExamples(state, tell);
}

function prefer(changes) {
  localStorage.setItem("preferences", JSON.stringify(Object.assign(preferences, changes)));
  render();
}

function toggleOverlay(name) {
  if (name === "words") prefer({ words: !preferences.words });
  else prefer({ layer: preferences.layer === name ? null : name });
}

// With no drawing the page shows a blank canvas, which takes no room on the server until it is drawn on.
function show(drawing, modelName = drawing?.model ?? state.model?.name ?? preferences.model) {
  const model = state.studio.models.find(({ name }) => name === modelName) ?? state.studio.models[0];
  if (model !== state.model) showKnowledge(model);
  Object.assign(state, { drawing, model });
  byId("model").value = model.name;
  if (drawing) remember(drawing);
  prefer({ model: model.name });
}

function visit(drawing, modelName) {
  const hash = drawing ? `#${drawing.id}` : "";
  if (hash !== location.hash) history.pushState(null, "", hash || location.pathname);
  show(drawing, modelName);
}

async function followAddress() {
  const id = location.hash.slice(1);
  try {
    show(id ? await api.read(id) : null);
  } catch (error) {
    show(null);
    throw error;
  }
}

function setDraft(text) {
  input.value = text;
  sessionStorage.setItem("draft", text);
}

function tell(instruction) {
  act(async () => {
    try {
      if (!state.drawing) visit(await api.start(state.model.name));
      const { id, current } = state.drawing;
      show(await api.tell(id, { instruction, parent: current, alternatives: alternativesWanted(state) }));
    } catch (error) {
      if (input.value || waiting > 1) error.message = `“${instruction}”: ${error.message}`;
      else setDraft(instruction);
      throw error;
    }
  });
}

// The turn is chosen from what this tab shows, whatever another tab has done since.
function move(choose) {
  act(async () => {
    const number = state.drawing && choose(currentTurn(state.drawing));
    if (Number.isInteger(number)) show(await api.goTo(state.drawing.id, number));
  });
}

const goTo = (number) => move(() => number);
const undo = () => move((turn) => turn.parent);
const redo = () => move((turn) => turn.children.at(-1));

function openFile(file) {
  act(async () => {
    const isDrawing = /\.json$/i.test(file.name);
    const limit = state.studio.limits[isDrawing ? "file_bytes" : "picture_bytes"];
    if (file.size > limit) throw new Error(`That file is larger than the ${limit / 2 ** 20} MB that the studio takes.`);
    visit(await (isDrawing ? api.open(file) : api.startFrom(file, state.model.name)));
    input.focus();
  });
}

function download(suffix) {
  act(async () => {
    const href = URL.createObjectURL(await api.download(state.drawing.id, suffix));
    element("a", { href, download: `drawing.${suffix}` }).click();
    setTimeout(() => URL.revokeObjectURL(href), 60_000);
  });
}

function remove(id) {
  act(async () => {
    await api.remove(id).catch((error) => {
      if (error.status !== 404) throw error;
    });
    forget(id);
    if (state.drawing?.id === id) visit(null);
    showLibrary(remove);
    byId("close-library").focus();
  });
}

function onShortcut(event) {
  const key = event.key.toLowerCase();
  const typing = event.target === input;
  if (byId("library").open) return;
  if ((event.ctrlKey || event.metaKey) && (key === "z" || key === "y") && !(typing && input.value)) {
    event.preventDefault();
    (key === "y" || event.shiftKey ? redo : undo)();
  } else if (key === "escape") {
    dismissError();
  } else if (key === "/" && !typing) {
    event.preventDefault();
    input.focus();
  }
}

function onFileGiven(event) {
  const [file] = (event.dataTransfer ?? event.clipboardData).files;
  if (!file) return;
  event.preventDefault();
  openFile(file);
}

byId("composer").addEventListener("submit", (event) => {
  event.preventDefault();
  const instruction = input.value.trim();
  setDraft("");
  if (instruction) tell(instruction);
});
input.addEventListener("input", () => sessionStorage.setItem("draft", input.value));
byId("model").addEventListener("change", ({ target: { value } }) => act(() => visit(null, value)));
byId("offer").addEventListener("change", ({ target }) => prefer({ offer: target.checked }));
byId("file").addEventListener("change", ({ target }) => {
  if (target.files.length) openFile(target.files[0]);
  target.value = "";
});
onPress(byId("error"), dismissError);
onPress(byId("undo"), undo);
onPress(byId("redo"), redo);
onPress(byId("new"), () => {
  act(() => visit(null));
  input.focus();
});
onPress(byId("open"), () => byId("file").click());
onPress(byId("close-library"), () => byId("library").close());
onPress(byId("show-library"), () => {
  showLibrary(remove);
  byId("library").showModal();
});
for (const button of document.querySelectorAll("[data-download]")) {
  onPress(button, () => download(button.dataset.download));
}
for (const button of document.querySelectorAll("[data-overlay]")) {
  onPress(button, () => toggleOverlay(button.dataset.overlay));
}
addEventListener("keydown", onShortcut);
addEventListener("dragover", (event) => event.dataTransfer.types.includes("Files") && event.preventDefault());
addEventListener("drop", onFileGiven);
addEventListener("paste", onFileGiven);
addEventListener("hashchange", () => act(followAddress));

input.value ||= sessionStorage.getItem("draft") ?? "";
act(async () => {
  state.studio = await api.describeStudio();
  byId("model").replaceChildren(...state.studio.models.map(({ name }) => element("option", { value: name }, name)));
  await followAddress();
});
