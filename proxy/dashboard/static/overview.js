// The overview: what was spent and saved, by day and by project.

import { useData } from "./api.js";
import { Chart, legend } from "./chart.js";
import { ScopeChoice, scopeOf, useSteadyRows } from "./controls.js";
import { counted, day, dollars, percent, shortDay, tokens } from "./format.js";
import { StandingContext } from "./overhead.js";
import { link, route } from "./route.js";
import { Card, Empty, Loaded, NoSessions, html, meter, note, path, savedTile, saving, tile } from "./ui.js";

export function OverviewPage({ projects }) {
  const scope = scopeOf(route.use().params);
  const overview = useData("overview", scope);
  return html`<header class="heading"><h1>Overview</h1><${ScopeChoice} projects=${projects} /></header>
    <${Loaded} of=${overview}>
      ${(data) => {
        if (data.is_new) return html`<${NoSessions} />`;
        if (!data.total.requests)
          return html`<${Empty} title="No calls in this period">Choose a longer one.<//>`;
        return html`<${Totals} ...${data} />
          <${ByDay} ...${data} />
          <${ByProject} rows=${data.projects} query=${overview.key} projects=${projects} />
          <${StandingContext} scope=${scope} />`;
      }}
    <//>`;
}

function Totals({ total, observed }) {
  const without = total.requests_without_dollars;
  const isObserved = observed && !total.saved_percent;
  const avoided = (isObserved ? observed : total).avoided_tokens;
  const failures = total.failed ? `, ${total.failed.toLocaleString("en-US")} failed` : "";
  const change = avoided < 0 ? "added" : isObserved ? "avoidable" : "avoided";
  return html`<div class="tiles">
      ${savedTile(isObserved ? observed : total, isObserved)}
      ${total.cost_usd === null
        ? tile("Input tokens", tokens(total.input_tokens), "on a subscription, or of no known price")
        : tile("Spent", dollars(total.cost_usd), `${dollars(total.direct_cost_usd)} direct (est.)`)}
      ${tile("Sessions", total.sessions.toLocaleString("en-US"), counted(total.requests, "call") + failures)}
      ${tile(
        `Tokens ${change} (est.)`,
        tokens(Math.abs(avoided)),
        `${percent((100 * Math.abs(avoided)) / (total.direct_input_tokens || 1))} of the direct input`,
      )}
    </div>
    ${without > 0 &&
    total.cost_usd !== null &&
    note(`Dollars leave out ${counted(without, "call")} on a subscription or of no known price. Percentages include them.`)}`;
}

function ByDay({ days, total }) {
  const isPriced = total.cost_usd !== null;
  const figures = isPriced
    ? { cost_usd: "Spent", saved_usd: "Saved (est.)" }
    : { input_tokens: "Sent", avoided_tokens: "Avoided (est.)" };
  const series = Object.entries(figures).map(([figure, label], at) => ({
    label,
    hue: ["spent", "ours"][at],
    values: days.map((each) => each[figure] ?? 0),
  }));
  const title = isPriced ? "Spending by day" : "Input tokens by day";
  return html`<${Card} title=${title} aside=${legend(series)}>
    <${Chart} bars title=${title} series=${series} height=${220} format=${isPriced ? dollars : tokens}
      label=${(i) => (days.length > 365 ? day : shortDay)(days[i].day)}
      caption=${(i) => `${day(days[i].day)} · ${counted(days[i].sessions ?? 0, "session")}`} />
  <//>`;
}

function ByProject({ rows: found, query, projects }) {
  const { days } = route.use().params;
  const { rows, offer } = useSteadyRows(found, (row) => row.project, query);
  const figure = rows.some((row) => row.cost_usd) ? "cost_usd" : "input_tokens";
  const most = Math.max(...rows.map((row) => row[figure] ?? 0));
  const line = (row) => {
    const project = projects.find(({ id }) => id === row.project);
    return html`<tr key=${row.project}>
      <td class="main">
        <div class="beside">
          <a href=${link("sessions", { project: row.project, days })}>
            ${project?.name ?? (row.project || "No project")}
          </a>
          <span class="quiet small wide cut">${project && path(project.path)}</span>
        </div>
      </td>
      <td class="wide share">${meter(row[figure] / most, "spent")}</td>
      <td class="figure wide">${row.sessions}</td>
      <td class="figure wide">${tokens(row.input_tokens)}</td>
      <td class="figure">${row.cost_usd === null ? "–" : dollars(row.cost_usd)}</td>
      <td class="figure">${saving(row)}</td>
    </tr>`;
  };
  return html`<${Card} title="By project" aside=${offer}>
    <table>
      <thead>
        <tr>
          <th>Project</th><td class="wide" /><th class="figure wide">Sessions</th>
          <th class="figure wide">Input</th><th class="figure">Cost</th><th class="figure">Saved (est.)</th>
        </tr>
      </thead>
      <tbody>${rows.map(line)}</tbody>
    </table>
  <//>`;
}
