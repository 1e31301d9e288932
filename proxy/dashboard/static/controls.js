// Choosing what a page shows.

import { counted } from "./format.js";
import { choose, route } from "./route.js";
import { Button, html } from "./ui.js";
import { useEffect, useRef, useState } from "./vendor/hooks.js";

const TYPING_MILLISECONDS = 200;
const PERIODS = [
  ["1", "Today"],
  ["7", "7 days"],
  ["30", "30 days"],
  ["90", "90 days"],
  ["0", "All time"],
];

export const scopeOf = ({ project, days = "30" }) => ({ project, days });

export const Segments = ({ label, options, chosen, onChoose }) =>
  html`<div class="segments" role="group" aria-label=${label}>
    ${options.map(
      ([value, words]) =>
        html`<button key=${value} aria-pressed=${value === chosen} onClick=${() => onChoose(value)}>
          ${words}
        </button>`,
    )}
  </div>`;

// `others` are the choices that are no project, as [value, words].
export function ProjectChoice({ projects, chosen, others }) {
  const options = [...others, ...projects.map(({ id, name }) => [id, name])];
  if (!options.some(([id]) => id === chosen)) options.push([chosen, chosen || "No project"]);
  const change = ({ target }) => choose({ project: options[target.selectedIndex][0], page: null });
  return html`<select aria-label="Project" onChange=${change}>
    ${options.map(([id, name]) => html`<option key=${String(id)} selected=${id === chosen}>${name}</option>`)}
  </select>`;
}

export function ScopeChoice({ projects }) {
  const { project, days } = scopeOf(route.use().params);
  return html`<div class="tools">
    <${ProjectChoice} projects=${projects} chosen=${project} others=${[[undefined, "All projects"]]} />
    <${Segments} label="Period" options=${PERIODS} chosen=${days}
      onChoose=${(chosen) => choose({ days: chosen, page: null })} />
  </div>`;
}

export function Search({ label, hint }) {
  const { search = "" } = route.use().params;
  const [typed, setTyped] = useState(null);
  useEffect(() => {
    if (typed === null) return;
    const timer = setTimeout(() => {
      choose({ search: typed || null, page: null });
      setTyped((latest) => (latest === typed ? null : latest));
    }, TYPING_MILLISECONDS);
    return () => clearTimeout(timer);
  }, [typed]);
  return html`<input type="search" aria-label=${label} placeholder=${hint} value=${typed ?? search}
    onInput=${(event) => setTyped(event.target.value)} />`;
}

export function Pager({ page, size, total }) {
  const pages = Math.ceil(total / size);
  const turn = (to) => () => {
    choose({ page: to });
    document.querySelector("main").focus({ preventScroll: true });
    scrollTo(0, 0);
  };
  return (
    pages > 1 &&
    html`<nav class="pager" aria-label="Pages of the list">
      <${Button} isOff=${page === 1} onClick=${turn(page - 1)}>Previous<//>
      <span class="quiet">Page ${page} of ${pages}</span>
      <${Button} isOff=${page === pages} onClick=${turn(page + 1)}>Next<//>
    </nav>`
  );
}

// Rows keep their places while the query is the same: figures change, and new rows wait for a click.
export function useSteadyRows(rows, idOf, query) {
  const held = useRef({});
  const [, redraw] = useState();
  const fresh = new Map(rows.map((row) => [idOf(row), row]));
  if (held.current.query !== query || !held.current.rows.size) held.current = { query, rows: fresh };
  const shown = held.current.rows;
  for (const [id, row] of fresh) if (shown.has(id)) shown.set(id, row);
  const unseen = [...fresh.keys()].filter((id) => !shown.has(id)).length;
  const isBehind = JSON.stringify([...fresh.keys()]) !== JSON.stringify([...shown.keys()]);
  const catchUp = () => redraw((held.current = {}));
  const offer = html`<button class="link ${isBehind ? "" : "unseen"}" onClick=${catchUp}>
    ${unseen ? `Show ${counted(unseen, "new one")}` : "Update the list"}
  </button>`;
  // With new rows above it, one may only have moved to the next page.
  const isGone = (row) => !unseen && !fresh.has(idOf(row));
  return { rows: [...shown.values()], offer, isGone };
}
