// What the model saw in one request, section by section, and what a compaction did to it.

import { useData } from "./api.js";
import { Segments } from "./controls.js";
import { counted, dotted, moment, sum, tokens } from "./format.js";
import { OriginalDialog, Passage } from "./original.js";
import { choose, route } from "./route.js";
import { Button, Card, Disclosure, Loaded, badge, html, note, path, swatch, tint } from "./ui.js";
import { useLayoutEffect, useState } from "./vendor/hooks.js";

const SECTIONS = {
  preamble: ["System prompt and tools", "direct"],
  standing: ["Standing context", "direct"],
  far: ["Older turns", "violet"],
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
  brief: ["Brief", "pink"],
  kept: ["Kept word for word", "ours"],
  shortened: ["Shortened", "mark"],
  dropped: ["Dropped", "loss"],
  added: ["Killick's notes, and new messages", "violet"],
};
const KINDS = { compaction: "Compaction", fold: "Fold" };

const LAYOUTS = [
  ["sections", "By section"],
  ["order", "In order"],
];

const named = (section) => SECTIONS[section] ?? [`Added: ${section}`, "pink"];

export const ContextCard = ({ id, seen }) =>
  html`<${Card} title="What the model sees" aside=${note("tokens, by Killick's own count")}>
    <${Loaded} of=${seen}>
      ${({ requests, retention }) =>
        requests.length
          ? html`<${Requests} id=${id} requests=${requests} />`
          : html`<p class="quiet">No request of this session is on record. ${retention}</p>`}
    <//>
  <//>`;

function Requests({ id, requests }) {
  const { request: wanted } = route.use().params;
  const latest = requests.findLast((each) => !each.thread) ?? requests.at(-1);
  const request = requests.find((each) => each.id === wanted) ?? latest;
  // Once shown it is the reader's choice, which later requests do not replace.
  useLayoutEffect(() => void choose({ request: request.id }), [wanted, request.id]);
  const at = requests.indexOf(request);
  const show = (other) => () => choose({ request: other.id });
  const option = (each, number) => {
    const marks = [KINDS[each.compaction?.kind], each.thread && "sub-agent", each.failed && "failed"];
    const words = dotted(`Request ${number + 1}`, ...marks, moment(each.at));
    return html`<option key=${each.id} value=${each.id}>${words}</option>`;
  };
  const chip = (each, number) =>
    each.compaction &&
    html`<button key=${each.id} aria-pressed=${each === request} onClick=${show(each)}>
      ${KINDS[each.compaction.kind]} at ${number + 1}
    </button>`;
  return html`<div class="tools picker">
      <${Button} aria-label="Previous request" isOff=${!at} onClick=${show(requests[at - 1])}>‹<//>
      <select aria-label="Request" value=${request.id} onChange=${({ target }) => choose({ request: target.value })}>
        ${requests.map(option)}
      </select>
      <${Button} aria-label="Next request" isOff=${!requests[at + 1]} onClick=${show(requests[at + 1])}>›<//>
      <${Button} isOff=${request === latest} onClick=${show(latest)}>Latest<//>
      <span class="quiet small wide amount">${counted(requests.length, "request")} on record</span>
    </div>
    <div class="chips" role="group" aria-label="Compactions">
      ${requests.some((each) => each.compaction) ? requests.map(chip) : note("Nothing has been compacted.")}
    </div>
    <${Request} of=${{ id, request: request.id }} compaction=${request.compaction} />`;
}

function Request({ of, compaction }) {
  const [opened, open] = useState(null);
  const context = useData("context", of, { live: false });
  return html`<div aria-busy=${!context.isCurrent}>
    ${compaction && html`<${Changes} key=${of.request} of=${of} ...${compaction} onOpen=${open} />`}
    <${Loaded} of=${context}>${(data) => data && html`<${Forwarded} ...${data} onOpen=${open} />`}<//>
    ${opened && html`<${OriginalDialog} of=${of} first=${opened} onClose=${() => open(null)} />`}
  </div>`;
}

function Forwarded({ sections, preamble_tokens, history_tokens, forwarded_tokens, onOpen }) {
  const [layout, setLayout] = useState("sections");
  const preamble = { tokens: preamble_tokens, text: "Their text is not stored.", references: [] };
  return html`<div class="heading lead">
      <p>The agent sent <b>${tokens(history_tokens)}</b> tokens, and the model sees <b>${tokens(forwarded_tokens)}</b>.</p>
      <${Segments} label="Layout" options=${LAYOUTS} chosen=${layout} onChoose=${setLayout} />
    </div>
    ${layout === "order"
      ? html`<${InOrder} sections=${sections} onOpen=${onOpen} />`
      : html`<${Sections} sections=${[{ name: "preamble", pieces: [preamble] }, ...sections]} onOpen=${onOpen} />`}`;
}

function InOrder({ sections, onOpen }) {
  return sections
    .flatMap(({ name, pieces }) => pieces.map((piece) => ({ ...piece, section: name })))
    .sort((a, b) => a.position - b.position)
    .map((piece) => html`<${Part} ...${piece} onOpen=${onOpen} />`);
}

function Changes({ of, kind, reason, onOpen }) {
  const extent = kind === "fold" ? " A fold compacts only what came after the last compaction." : "";
  return html`<section class="changes">
    <h3>What this ${kind} kept and dropped</h3>
    <p class="lead">Why: ${reason}.${extent}</p>
    <${Loaded} of=${useData("changes", of, { live: false })}>
      ${(fates) =>
        fates
          ? html`<${Sections} onOpen=${onOpen}
              sections=${Object.entries(fates).map(([name, pieces]) => ({ name, pieces }))} />`
          : html`<p class="quiet">The request before it is not on record.</p>`}
    <//>
  </section>`;
}

function Sections({ sections: all, onOpen }) {
  const sections = all.filter(({ pieces }) => sum(pieces, "tokens"));
  const bar = ({ name, pieces }) =>
    html`<i title=${named(name)[0]} style=${{ ...tint(named(name)[1]), flexGrow: sum(pieces, "tokens") }} />`;
  const section = ({ name, pieces }) => {
    const [label, hue] = named(name);
    const left = name === "shortened" && note(` → ${tokens(sum(pieces, "tokens_after"))}`);
    const summary = html`${swatch(hue)}<span class="cut">${label}</span>
      ${pieces.length > 1 && note(counted(pieces.length, "part"))}<b>${tokens(sum(pieces, "tokens"))}${left}</b>`;
    const Piece = pieces.length > 1 || pieces[0].subject ? Part : Passage;
    return html`<${Disclosure} key=${name} summary=${summary}>
      ${() => pieces.map((piece) => html`<${Piece} ...${piece} onOpen=${onOpen} />`)}
    <//>`;
  };
  return html`<div class="stack">${sections.map(bar)}</div>${sections.map(section)}`;
}

function Part({ section, label, subject, by_killick, tokens: size, ...passage }) {
  const [kind, change] = label.split(", ");
  const glimpse = subject
    ? html`<code class="cut">${path(subject)}</code>`
    : html`<span class="cut">${passage.text.slice(0, 300)}</span>`;
  const summary = html`${section && swatch(named(section)[1], named(section)[0])}
    <span class="quiet small label">${by_killick ? "Killick" : kind}</span>${glimpse}
    ${change && badge(change, "mark")}${note(tokens(size))}`;
  return html`<${Disclosure} summary=${summary}>${() => html`<${Passage} ...${passage} />`}<//>`;
}
