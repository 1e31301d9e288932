// The memory page: what is remembered of a project, and what its next session will be told.

import { useData } from "./api.js";
import { Brief } from "./brief.js";
import { Pager, ProjectChoice, Search, Segments, useSteadyRows } from "./controls.js";
import { counted } from "./format.js";
import { submitOnEnter, useSubmit } from "./forms.js";
import { identity } from "./memory-actions.js";
import { MemoryRow } from "./memory-row.js";
import { act, tell } from "./notices.js";
import { choose, route } from "./route.js";
import { Empty, Loaded, html, note } from "./ui.js";
import { useLayoutEffect, useState } from "./vendor/hooks.js";

const PAGE_SIZE = 50;
const VIEWS = [
  ["all", "All"],
  ["current", "In force"],
  ["review", "To review"],
  ["pinned", "Pinned"],
  ["superseded", "Superseded"],
];

export function MemoryPage({ projects }) {
  // `found` is the project that was at work on arrival. Unlike a choice, other pages ignore it.
  const { project: chosen, found, search, view = "all", page } = route.use().params;
  const [additions, setAdditions] = useState(0);
  const query = { project: chosen ?? found, search, view, page, limit: PAGE_SIZE, additions };
  const listing = useData("memories", query, { isFinal: (data) => data.complete });
  const project = listing.data?.project;
  useLayoutEffect(() => {
    if (query.project === undefined && project !== undefined) choose({ found: project });
  }, [project, query.project]);
  const added = () => {
    choose({ search: null, view: null, page: null });
    setAdditions(additions + 1);
  };
  const counts = VIEWS.map(([name, words]) => [name, html`${words} ${note(listing.data?.counts[name])}`]);
  return html`<header class="heading">
      <h1>Memory</h1>
      ${listing.data &&
      html`<${ProjectChoice} projects=${projects} others=${[["", "User-wide only"]]}
        chosen=${listing.isCurrent ? project : query.project} />`}
    </header>
    <${Loaded} of=${listing}>
      ${(data) =>
        html`<div class="memory">
          <${Adder} project=${project} onAdded=${added} />
          <${Brief} project=${project} />
          <div class="page">
            <${Search} label="Search memories" hint="Ask a question, or search for words" />
            <${Segments} label="Show" options=${counts} chosen=${view}
              onChoose=${(name) => choose({ view: name, page: null })} />
            <${List} ...${data} query=${listing.key} isNarrowed=${search || view !== "all"} />
          </div>
        </div>`}
    <//>`;
}

function List({ memories, project, page, total, complete, query, isNarrowed }) {
  const { rows, offer, isGone } = useSteadyRows(memories, identity, `${query} ${complete}`);
  const indexing = complete ? "" : ". Still indexing, so there may be more.";
  if (!rows.length && isNarrowed)
    return html`<${Empty} title="No memory matches">Try other words, or another list${indexing || "."}<//>`;
  if (!rows.length)
    return html`<${Empty} title="Nothing remembered yet">Killick learns as you work, or add something above.<//>`;
  return html`<div class="spread">${note(counted(total, "memory", "memories") + indexing)}${offer}</div>
    <ul class="card memories" aria-label="Memories">
      ${rows.map(
        (memory) => html`<${MemoryRow} key=${identity(memory)} memory=${memory} project=${project} isGone=${isGone(memory)} />`,
      )}
    </ul>
    <${Pager} page=${page} size=${PAGE_SIZE} total=${total} />`;
}

function Adder({ project, onAdded }) {
  const add = useSubmit(async (form) => {
    const query = { text: form.text.value, project: form.everywhere.checked ? "" : project };
    const added = await act("remember that", "POST", "memory", query);
    if (!added) return;
    form.reset();
    tell(added.merged ? `Already remembered as ${added.id}: ${added.text}` : `Remembered as ${added.id}.`);
    for (const old of added.superseded) tell(`It supersedes: ${old.text}`, { stays: true });
    onAdded();
  });
  return html`<form class="card adder" onSubmit=${add}>
    <textarea name="text" aria-label="New memory" required onKeyDown=${submitOnEnter}
      placeholder="Add a rule, a decision or a fact for your agents" />
    <div class="spread">
      <label class=${project ? "" : "unseen"}><input type="checkbox" name="everywhere" /> For every project</label>
      <button class="primary">Remember</button>
    </div>
  </form>`;
}
