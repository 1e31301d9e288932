// What the model sees now: the last forwarded request, section by section.

import { card, h, note, present, swatch } from "./dom.js";
import { tokens } from "./format.js";

const SECTIONS = {
  preamble: ["System prompt and tools", "direct"],
  standing: ["Standing context", "direct"],
  far: ["Far summary", "violet"],
  near: ["Recent turns", "violet"],
  names: ["Names from earlier", "violet"], // in plans of the first release
  paths: ["Paths and definitions", "violet"],
  state: ["State", "mark"],
  "in hand": ["Work in hand", "mark"],
  anchors: ["Anchors", "mark"],
  "working set": ["Working set", "blue"],
  tail: ["Recent messages", "ours"],
  restored: ["Restored passages", "blue"],
  topic: ["Revived topic", "violet"],
  recall: ["Recalled memories", "pink"],
};

const named = (section) => SECTIONS[section] ?? [`Added: ${section}`, "pink"];

// What is unfolded stays so when new calls redraw the page.
const unfolded = new Set();

function fold(key, summary, body) {
  const details = h("details", { open: unfolded.has(key) }, h("summary", {}, summary));
  const show = () => details.children.length > 1 || details.append(...present([body()]));
  details.addEventListener("toggle", () => {
    if (!details.open) return unfolded.delete(key);
    unfolded.add(key);
    show();
  });
  if (details.open) show();
  return details;
}

const sum = (items) => items.reduce((total, item) => total + item.tokens, 0);

export function contextView(session, context) {
  const title = "What the model sees now";
  if (!context)
    return card(
      title,
      null,
      h("p", { class: "quiet" }, "No request of this session is on record."),
    );
  const preamble = {
    tokens: context.preamble_tokens,
    text: "Forwarded untouched, and not stored.",
  };
  const sections = [{ name: "preamble", pieces: [preamble] }, ...context.sections].filter((s) =>
    sum(s.pieces),
  );
  const bar = ({ name, pieces }) =>
    h("i", { hue: named(name)[1], title: named(name)[0], style: { flexGrow: sum(pieces) } });
  return card(
    title,
    note(
      `${tokens(sum(sections.flatMap((section) => section.pieces)))} tokens, by Killick's own count`,
    ),
    h("div", { class: "stack" }, sections.map(bar)),
    sections.map((section) => sectionView(`${session} ${section.name}`, section)),
    context.reason && note(`Last compaction: ${context.reason}`),
  );
}

function sectionView(key, { name, pieces }) {
  const [label, hue] = named(name);
  const parts = pieces.length > 1 && note(`${pieces.length} parts`);
  const summary = [
    swatch(hue),
    h("span", { class: "cut" }, label),
    parts,
    h("b", {}, tokens(sum(pieces))),
  ];
  return fold(key, summary, () =>
    parts
      ? pieces.map((piece, i) => pieceView(`${key} ${i}`, piece))
      : h("pre", {}, pieces[0].text),
  );
}

function pieceView(key, { label, tokens: size, text }) {
  const summary = [
    note(label),
    h("code", { class: "cut" }, text.slice(0, 200)),
    note(tokens(size)),
  ];
  return fold(key, summary, () => h("pre", {}, text));
}
