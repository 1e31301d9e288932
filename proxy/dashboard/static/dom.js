// Building elements. Strings always become text nodes: nothing here parses HTML.

function fill(element, { style = {}, hue, ...attributes }, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false && value != null) element.setAttribute(name, value);
  }
  Object.assign(element.style, style);
  if (hue) element.style.setProperty("--hue", `var(--${hue})`);
  element.append(...present(children));
  return element;
}

export const present = (children) =>
  children.flat(Infinity).filter((c) => c != null && c !== false);

export const h = (tag, attributes = {}, ...children) =>
  fill(document.createElement(tag), attributes, children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);

export const swatch = (hue) => h("i", { class: "swatch", hue });

export const meter = (share, hue) =>
  h("div", { class: "meter" }, share > 0 && h("i", { hue, style: { width: `${100 * share}%` } }));

export const card = (title, aside, ...body) =>
  h(
    "section",
    { class: "card" },
    h("header", { class: "spread" }, h("h2", {}, title), aside),
    body,
  );

export const note = (text) => h("span", { class: "quiet small" }, text);

export const empty = (title, ...advice) =>
  h("div", { class: "empty" }, h("h1", {}, title), h("p", {}, advice));
