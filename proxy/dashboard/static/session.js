// One session: its receipt, drawn.

import { chart, legend } from "./chart.js";
import { card, h, meter, note } from "./dom.js";
import { counted, dollars, moment, percent, projectName, tokens, tone } from "./format.js";

export const title = (summary) => summary.projects.map(projectName).join(", ") || "No project";

export function sessionView(
  { receipt, observing, subtitle, causes, notes, footnote, calls },
  context,
) {
  return [
    h(
      "header",
      {},
      h(
        "div",
        { class: "spread" },
        h("h1", {}, title(receipt)),
        h("code", { class: "quiet cut" }, receipt.sessions[0]),
      ),
      h("p", { class: "quiet" }, subtitle),
    ),
    receipt.warning && h("p", { class: "banner" }, receipt.warning),
    h("div", { class: "tiles" }, tiles(receipt, observing)),
    contextChart(
      calls.filter((call) => call.main),
      observing,
    ),
    h("div", { class: "pair" }, costChart(receipt, calls, observing), causeList(receipt, causes)),
    context,
    h("div", { class: "pair" }, sinkList(receipt.sinks), noteList(notes)),
    h("p", { class: "quiet small" }, footnote),
  ];
}

const tile = (label, value, remark, colour) =>
  h(
    "section",
    { class: "card" },
    h("h3", {}, label),
    h("strong", { class: colour }, value),
    note(remark),
  );

function tiles(receipt, observing) {
  const priced = receipt.cost_usd !== null;
  const {
    saved_percent: share,
    saved_usd: saved,
    avoided_tokens: avoided,
  } = observing ? receipt.observed : receipt;
  const verb = share < 0 ? "lost" : "saved";
  const label = observing ? `Would have ${verb} (est.)` : `${share < 0 ? "Lost" : "Saved"} (est.)`;
  const remark = priced ? `${percent(Math.abs(share))} of the direct bill` : "of the direct bill";
  const cached = (100 * receipt.usage.cache_read) / (receipt.input_tokens || 1);
  return [
    tile(
      label,
      priced ? dollars(saved) : percent(share),
      share ? remark : "nothing is claimed",
      observing ? null : tone(share),
    ),
    priced
      ? tile("Cost", dollars(receipt.cost_usd), `${dollars(receipt.direct_cost_usd)} direct (est.)`)
      : tile(
          "Output tokens",
          tokens(receipt.output_tokens),
          receipt.subscription ? "on a subscription" : "no known price",
        ),
    tile("Input tokens", tokens(receipt.input_tokens), `${percent(cached)} read from the cache`),
    tile(
      observing ? "Tokens avoidable (est.)" : "Tokens avoided (est.)",
      tokens(avoided),
      `of ${tokens(receipt.direct_input_tokens)} direct`,
    ),
  ];
}

const compared = (observing, direct, ours) => [
  { label: observing ? "Direct" : "Direct (est.)", hue: "direct", values: direct },
  { label: observing ? "If compacted (est.)" : "Through Killick", hue: "ours", values: ours },
];

const caption = (calls) => (i) => `Call ${i + 1} · ${moment(1000 * calls[i].at)}`;

function contextChart(calls, observing) {
  if (!calls.length) return null;
  const title = "Context size per call";
  const series = compared(
    observing,
    calls.map((c) => c.direct_tokens),
    calls.map((c) => c.tokens),
  );
  const marks = new Map(
    calls.flatMap((call, i) => (call.compaction ? [[i, call.compaction]] : [])),
  );
  const key = marks.size
    ? [...series, { label: counted(marks.size, "compaction"), hue: "mark" }]
    : series;
  return card(
    title,
    legend(key),
    chart({ title, series, marks, height: 220, format: tokens, caption: caption(calls) }),
  );
}

function costChart(receipt, calls, observing) {
  if (!calls.length) return null;
  const priced = receipt.cost_usd !== null && !receipt.requests_without_dollars;
  const title = priced ? "Cumulative cost" : "Cumulative cost, as a share of direct";
  const unit = priced ? 1e9 : (calls.at(-1).direct_spent || 1) / 100;
  const series = compared(
    observing,
    calls.map((c) => c.direct_spent / unit),
    calls.map((c) => c.spent / unit),
  );
  const format = priced ? dollars : percent;
  return card(
    title,
    legend(series),
    chart({ title, series, height: 180, format, caption: caption(calls) }),
  );
}

const row = (label, value, bar) =>
  h(
    "li",
    {},
    h("div", { class: "spread" }, h("span", { class: "cut", title: label }, label), value),
    bar,
  );

function causeList(receipt, labels) {
  const most = Math.max(...receipt.causes.map((cause) => Math.abs(cause.percent)));
  const rows = receipt.causes.map(({ cause, percent: share, usd }) =>
    row(
      labels[cause],
      h(
        "b",
        { class: tone(share) },
        share > 0 && "+",
        usd === null ? percent(share) : dollars(usd),
      ),
      meter(Math.abs(share) / most, share < 0 ? "loss" : "ours"),
    ),
  );
  const body = rows.length
    ? h("ul", { class: "rows" }, rows)
    : h("p", { class: "quiet" }, "Nothing saved, and nothing claimed.");
  return card("Saving by cause", note("estimates, cache included"), body);
}

function sinkList(sinks) {
  const rows = sinks.map(({ label, raw_tokens: raw, stored_tokens: stored }) =>
    row(
      label || "(private)",
      h("span", { class: "amount" }, tokens(raw), note(` → ${tokens(stored)}`)),
      meter(raw / sinks[0].raw_tokens, stored < raw ? "direct" : "ours"),
    ),
  );
  const body = rows.length
    ? h("ul", { class: "rows" }, rows)
    : h("p", { class: "quiet" }, "None of any size.");
  return card("Largest tool results", note("tokens → still sent"), body);
}

function noteList(notes) {
  const groups = Object.entries(notes).map(([heading, lines]) =>
    h(
      "div",
      {},
      h("h3", {}, heading),
      h(
        "ul",
        {},
        lines.map((line) => h("li", {}, line)),
      ),
    ),
  );
  return card(
    "Notes",
    null,
    groups.length
      ? h("div", { class: "notes" }, groups)
      : h("p", { class: "quiet" }, "Nothing to remark on."),
  );
}
