// Building elements. Strings become text nodes, so nothing that a user wrote is ever read as markup.

export const byId = (id) => document.getElementById(id);

export function element(tag, attributes = {}, ...children) {
  const node = document.createElement(tag);
  for (const [name, value] of Object.entries(attributes)) {
    if (typeof value === "function") node.addEventListener(name, value);
    else if (value !== undefined) node.setAttribute(name, value);
  }
  node.append(...children.filter(Boolean));
  return node;
}

// Replace the children, and keep the keyboard's focus on the one with the same data-key.
export function fill(container, children) {
  const key = container.contains(document.activeElement) && document.activeElement.dataset.key;
  container.replaceChildren(...children);
  if (key) container.querySelector(`[data-key="${CSS.escape(key)}"]`)?.focus({ preventScroll: true });
}

// Unlike `disabled`, this leaves the focus where it is.
export function setAvailable(button, available) {
  button.setAttribute("aria-disabled", !available);
}

export function onPress(button, action) {
  button.addEventListener("click", () => button.getAttribute("aria-disabled") !== "true" && action());
}

export const thumbnail = (turn) => element("img", { loading: "lazy", alt: "", src: turn.images.thumbnail });
