// What the pages are made of. A value in a template is always text: nothing here parses HTML.

import { dollars, percent, tone } from "./format.js";
import { useState } from "./vendor/hooks.js";
import htm from "./vendor/htm.js";
import { h } from "./vendor/preact.js";

export const html = htm.bind(h);

export const tint = (hue) => ({ "--hue": `var(--${hue})` });

export const swatch = (hue, title) => html`<i class="swatch" style=${tint(hue)} title=${title} />`;

export const badge = (text, hue, title) =>
  html`<span class="badge" style=${tint(hue)} title=${title}>${text}</span>`;

export const note = (text) => html`<span class="quiet small">${text}</span>`;

export const meter = (share, hue) =>
  html`<div class="meter">
    ${share > 0 && html`<i style=${{ ...tint(hue), width: `${100 * share}%` }} />`}
  </div>`;

export const tile = (label, value, remark, colour) =>
  html`<section class="card">
    <h2>${label}</h2>
    <strong class=${colour}>${value}</strong>
    ${note(remark)}
  </section>`;

// A path gives way in the middle, so that the file's name stays.
export function path(text) {
  const [, start, name] = text.match(/^(.*?)([\\/][^\\/]{1,48})?$/s);
  return html`<span class="path" title=${text}>
    <span class="cut">${start}</span>${name && html`<span class="cut name">${name}</span>`}
  </span>`;
}

export const amount = (usd, share) => (usd === null ? percent(share) : dollars(usd));

// In dollars where they are known, with the share of the direct bill beside them.
export function saving({ saved_usd: usd, saved_percent: share }) {
  if (!usd && !share) return html`<span class="quiet">–</span>`;
  const beside = usd !== null && html` <span class="quiet small wide">${percent(share)}</span>`;
  const isSlight = usd !== null && Math.abs(usd) < 0.01;
  return html`<span class=${isSlight ? "quiet" : tone(usd ?? share)}>${amount(usd, share)}</span>${beside}`;
}

export function savedTile({ saved_usd: usd, saved_percent: share }, isObserved) {
  const isLoss = (usd ?? share) < 0;
  const words = isObserved ? ["Would have saved", "Would have lost"] : ["Saved", "Lost"];
  const ofBill = `${usd === null ? "" : `${percent(Math.abs(share))} `}of the direct bill`;
  return tile(
    `${words[Number(isLoss)]} (est.)`,
    amount(usd && Math.abs(usd), Math.abs(share)),
    share ? ofBill : "the same as going direct",
    isObserved ? null : tone(usd ?? share),
  );
}

export const Card = ({ title, aside, children }) =>
  html`<section class="card" aria-label=${title}>
    <header class="spread"><h2>${title}</h2>${aside}</header>
    ${children}
  </section>`;

export const Empty = ({ title, children }) =>
  html`<div class="empty"><h2>${title}</h2><p>${children}</p></div>`;

export const NoSessions = () =>
  html`<${Empty} title="No sessions yet">
    Start an agent with <code>killick run claude</code> and its calls appear here.
  <//>`;

// `children` is a function of the data, which comes from `useData`.
export function Loaded({ of: { data, error }, children }) {
  const waiting = !error && html`<p class="quiet loading">Loading…</p>`;
  return html`${error && html`<p class="banner" role="alert">${prose(error)}</p>`}
  ${data === undefined ? waiting : children(data)}`;
}

// `children` is a function, called only once it is open.
export function Disclosure({ summary, children }) {
  const [isOpen, setOpen] = useState(false);
  return html`<details onToggle=${(event) => setOpen(event.target.open)}>
    <summary>${summary}</summary>
    ${isOpen && children()}
  </details>`;
}

// What stands between backticks is set as code.
export const prose = (text) =>
  text.split(/`([^`]+)`/).map((piece, at) => (at % 2 ? html`<code>${piece}</code>` : piece));

// Unlike `disabled`, this leaves the focus where it is.
export const Button = ({ isOff, onClick, ...rest }) =>
  html`<button type="button" aria-disabled=${Boolean(isOff)} onClick=${isOff ? null : onClick} ...${rest} />`;
