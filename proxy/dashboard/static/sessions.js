// The list of sessions. It waits, hidden, while one of them is open.

import { useData } from "./api.js";
import { Pager, ScopeChoice, Search, scopeOf, useSteadyRows } from "./controls.js";
import { agentNames, counted, dollars, dotted, moment, tokens } from "./format.js";
import { choose, link, route } from "./route.js";
import { SessionPage } from "./session.js";
import { Empty, Loaded, NoSessions, badge, html, saving } from "./ui.js";
import { useLayoutEffect, useRef } from "./vendor/hooks.js";

const PAGE_SIZE = 50;
const UUID = /^(\w{8})(-\w{4}){3}-\w{12}$/;
const COLUMNS = [
  ["ended", "Last call", "medium"],
  ["project", "Project", "wide"],
  ["requests", "Calls", "figure wide"],
  ["input", "Input", "figure wide"],
  ["cost", "Cost", "figure"],
  ["saved", "Saved (est.)", "figure"],
];

export function SessionsPage({ projects }) {
  const { id } = route.use();
  const left = useRef({ scroll: 0 });
  useLayoutEffect(() => {
    scrollTo(0, id ? 0 : left.current.scroll);
    if (!id) left.current.link?.focus({ preventScroll: true });
  }, [id]);
  const wasListed = useRef(false);
  wasListed.current ||= !id;
  const leave = (event) => (left.current = { scroll: scrollY, link: event.currentTarget });
  return html`<div class="page" hidden=${Boolean(id)}>
      ${wasListed.current && html`<${SessionList} projects=${projects} isShown=${!id} onOpen=${leave} />`}
    </div>
    ${id && html`<${SessionPage} key=${id} id=${id} projects=${projects} />`}`;
}

function SessionList({ projects, isShown, onOpen }) {
  const { params } = route.use();
  const { search, sort, order, page } = params;
  const query = { ...scopeOf(params), search, sort, order, page, limit: PAGE_SIZE };
  const list = useData("session-list", query, { live: isShown });
  return html`<header class="heading"><h1>Sessions</h1><${ScopeChoice} projects=${projects} /></header>
    <${Search} label="Search sessions" hint="Search by title, project, agent, model or id" />
    <${Loaded} of=${list}>
      ${(data) => {
        if (data.is_new) return html`<${NoSessions} />`;
        if (!data.sessions.length)
          return html`<${Empty} title="No session matches">Try a longer period, or fewer words.<//>`;
        return html`<${Table} ...${data} query=${list.key} onOpen=${onOpen} />
          <${Pager} page=${data.page} size=${PAGE_SIZE} total=${data.total.sessions} />`;
      }}
    <//>`;
}

function Table({ sessions, total, query, onOpen }) {
  const { params } = route.use();
  const { rows, offer } = useSteadyRows(sessions, (row) => row.id, query);
  const share = total.direct_cost_usd ? (100 * total.saved_usd) / total.direct_cost_usd : 0;
  const line = (row) =>
    html`<tr key=${row.id}>
      <td class="main">
        <div class="beside">
          <a class="cut" href=${link("sessions", { ...params, request: null }, row.id)} title=${row.title}
            onClick=${onOpen}>
            ${row.title || `Session ${row.id.replace(UUID, "$1")}`}
          </a>
          ${failures(row)}
        </div>
        <div class="quiet small cut">
          <span class="wide">${dotted(agentNames(row.agents), row.models[0])}</span>
          <span class="narrow">${dotted(row.project_name, agentNames(row.agents))}</span>
        </div>
        <div class="quiet small cut tiny">${moment(row.ended)}</div>
      </td>
      <td class="medium quiet amount">${moment(row.ended)}</td>
      <td class="wide"><div class="cut project" title=${row.project_name}>${row.project_name || "–"}</div></td>
      ${figures(row)}
    </tr>`;
  return html`<div class="card">
    <table aria-label="Sessions">
      <thead>
        <tr><td>${offer}</td>${COLUMNS.map((column) => heading(column, params))}</tr>
      </thead>
      <tbody>
        <tr class="total">
          <th scope="row" title="Their calls in this period">${counted(total.sessions, "session")}</th>
          <td class="medium" /><td class="wide" />
          ${figures({ ...total, saved_percent: share })}
        </tr>
        ${rows.map(line)}
      </tbody>
    </table>
  </div>`;
}

const figures = (row) =>
  html`<td class="figure wide">${row.requests.toLocaleString("en-US")}</td>
    <td class="figure wide">${tokens(row.input_tokens)}</td>
    <td class="figure">${row.cost_usd === null ? "–" : dollars(row.cost_usd)}</td>
    <td class="figure">${saving(row)}</td>`;

const failures = ({ failed, requests }) =>
  failed > 0 && (failed === requests ? badge("all failed", "loss") : badge(`${failed} failed`, "mark"));

function heading([name, words, kind], { sort = "ended", order = "desc" }) {
  const isSorted = name === sort;
  const rises = isSorted ? order === "desc" : name === "project";
  const direction = order === "asc" ? "ascending" : "descending";
  return html`<th class=${kind} aria-sort=${isSorted ? direction : null}>
    <button onClick=${() => choose({ sort: name, order: rises ? "asc" : "desc", page: null })}>${words}</button>
  </th>`;
}
