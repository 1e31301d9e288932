// One session: its receipt, drawn.

import { useData } from "./api.js";
import { Chart, legend } from "./chart.js";
import { ContextCard } from "./context.js";
import { counted, dollars, dotted, moment, percent, tokens, tone } from "./format.js";
import { choose, link, route } from "./route.js";
import { Card, Loaded, amount, html, meter, note, path, prose, savedTile, tile } from "./ui.js";
import { useLayoutEffect, useRef } from "./vendor/hooks.js";

const ALL_FAILED = "Every call of this session failed. Check the agent's login and upstream with `killick doctor`.";

export function SessionPage({ id, projects }) {
  const { params } = route.use();
  const back = useRef();
  useLayoutEffect(() => void back.current.focus({ preventScroll: true }), []);
  return html`<a class="back" ref=${back} href=${link("sessions", { ...params, request: null })}>‹ Sessions</a>
    <${Loaded} of=${useData("session", { id })}>
      ${(data) => html`<${Session} ...${data} projects=${projects} />`}
    <//>`;
}

function Session({ title, receipt, observing, subtitle, causes, notes, footnote, calls, projects }) {
  const [id] = receipt.sessions;
  const names = receipt.projects.map((own) => projects.find((each) => each.id === own)?.name ?? own);
  // A request is stored a moment after its call is in the ledger.
  const isFinal = ({ requests }) =>
    Date.now() / 1000 - calls.at(-1).at > 10 || requests.at(-1)?.at >= calls.at(-1).at;
  const seen = useData("requests", { id }, { isFinal });
  const header = html`<header class="title">
    <h1>${title || names.join(", ") || "No project"}</h1>
    <p class="quiet">${dotted(title && names.join(", "), moment(receipt.started_at), subtitle)}</p>
    <code class="quiet wraps">${id}</code>
  </header>`;
  const context = html`<${ContextCard} key="context" id=${id} seen=${seen} />`;
  if (receipt.integrity.failed === receipt.requests)
    return html`${header}<p class="banner error">${prose(ALL_FAILED)}</p>${context}${noteList(notes)}`;
  return html`${header}
    ${receipt.warning && html`<p class="banner">${receipt.warning}</p>`}
    <div class="tiles">${tiles(receipt, observing)}</div>
    <${ContextChart} calls=${calls.filter((call) => call.main && call.tokens)} observing=${observing}
      requests=${seen.data?.requests ?? []} />
    ${context}
    <div class="pair">${costChart(receipt, calls, observing)} ${causeList(receipt, causes)}</div>
    <div class="pair">${sinkList(receipt.sinks)} ${noteList(notes)}</div>
    <p class="quiet small">${footnote}</p>`;
}

function tiles(receipt, observing) {
  const claimed = observing ? receipt.observed : receipt;
  const avoided = claimed.avoided_tokens;
  const cached = (100 * receipt.usage.cache_read) / (receipt.input_tokens || 1);
  const unpriced = receipt.subscription ? "on a subscription" : "no known price";
  return [
    savedTile(claimed, observing),
    receipt.cost_usd === null
      ? tile("Output tokens", tokens(receipt.output_tokens), unpriced)
      : tile("Cost", dollars(receipt.cost_usd), `${dollars(receipt.direct_cost_usd)} direct (est.)`),
    tile("Input tokens", tokens(receipt.input_tokens), `${percent(cached)} read from the cache`),
    tile(
      `Tokens ${avoided < 0 ? "added" : observing ? "avoidable" : "avoided"} (est.)`,
      tokens(Math.abs(avoided)),
      `${tokens(receipt.direct_input_tokens)} direct`,
    ),
  ];
}

const compared = (observing, calls, direct, ours) => [
  { label: observing ? "Direct" : "Direct (est.)", hue: "direct", values: calls.map(direct) },
  { label: observing ? "If compacted (est.)" : "Through Killick", hue: "ours", values: calls.map(ours) },
];

const caption = (calls) => (i) => `Call ${i + 1} · ${moment(calls[i].at)}`;

function ContextChart({ calls, observing, requests }) {
  const { request } = route.use().params;
  if (!calls.length) return null;
  const title = "Context size per call";
  const series = compared(observing, calls, (c) => c.direct_tokens, (c) => c.tokens);
  const marks = new Map(calls.flatMap((call, i) => (call.compaction ? [[i, call.compaction]] : [])));
  const own = requests.filter((each) => !each.thread);
  const key = [
    ...series,
    marks.size && { label: counted(marks.size, "compaction"), hue: "mark" },
    own.length && { label: "Shown below", hue: "blue" },
  ].filter(Boolean);
  const shownAt = own.find((each) => each.id === request)?.at;
  const pick = (i) => choose({ request: own.find((each) => each.at === calls[i].at)?.id ?? request });
  return html`<${Card} title=${title} aside=${legend(key)}>
    <${Chart} title=${title} series=${series} marks=${marks} height=${220} format=${tokens}
      caption=${caption(calls)} chosen=${calls.findIndex((call) => call.at === shownAt)}
      onPick=${own.length ? pick : null} />
  <//>`;
}

function costChart(receipt, calls, observing) {
  const priced = receipt.cost_usd !== null && !receipt.requests_without_dollars;
  const title = priced ? "Cumulative cost" : "Cumulative cost, as a share of direct";
  const unit = priced ? 1e9 : (calls.at(-1).direct_spent || 1) / 100;
  const series = compared(observing, calls, (c) => c.direct_spent / unit, (c) => c.spent / unit);
  return html`<${Card} title=${title} aside=${legend(series)}>
    <${Chart} title=${title} series=${series} height=${180} format=${priced ? dollars : percent}
      caption=${caption(calls)} />
  <//>`;
}

const row = (key, label, value, bar) =>
  html`<li key=${key}><div class="spread">${label}${value}</div>${bar}</li>`;

const list = (rows, otherwise) =>
  rows.length ? html`<ul class="rows">${rows}</ul>` : html`<p class="quiet">${otherwise}</p>`;

function causeList(receipt, labels) {
  const most = Math.max(...receipt.causes.map((cause) => Math.abs(cause.percent)));
  const rows = receipt.causes.map(({ cause, percent: share, usd }) =>
    row(
      cause,
      html`<span>${labels[cause]}</span>`,
      html`<b class="amount ${tone(share)}">${share > 0 && "+"}${amount(usd, share)}</b>`,
      meter(Math.abs(share) / most, share < 0 ? "loss" : "ours"),
    ),
  );
  return html`<${Card} title="Saving by cause" aside=${note("estimates, cache included")}>
    ${list(rows, "It cost the same as going direct.")}
  <//>`;
}

function sinkList(sinks) {
  const rows = sinks.map(({ label, raw_tokens: raw, stored_tokens: stored }) =>
    row(
      `${label} ${raw}`,
      path(label || "(private)"),
      html`<span class="amount">${tokens(raw)}${note(` → ${tokens(stored)}`)}</span>`,
      meter(raw / sinks[0].raw_tokens, stored < raw ? "direct" : "ours"),
    ),
  );
  return html`<${Card} title="Largest tool results" aside=${note("tokens → still sent")}>
    ${list(rows, "None of any size.")}
  <//>`;
}

function noteList(notes) {
  const groups = Object.entries(notes).map(
    ([heading, lines]) =>
      html`<li key=${heading}><h3>${heading}</h3>${lines.map((line) => html`<p class="wraps">${prose(line)}</p>`)}</li>`,
  );
  return html`<${Card} title="Notes">${list(groups, "Nothing to remark on.")}<//>`;
}
