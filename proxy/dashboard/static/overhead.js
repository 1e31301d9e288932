// What tools, skills and instructions cost: the figures of `killick overhead`.

import { useData } from "./api.js";
import { useSteadyRows } from "./controls.js";
import { agentNames, counted, day, dotted, tokens } from "./format.js";
import { Card, Loaded, amount, badge, html, meter, note, path } from "./ui.js";
import { useState } from "./vendor/hooks.js";

const FIRST_ROWS = 8;
const KINDS = {
  mcp_server: "MCP server",
  tool: "tool",
  skill: "skill",
  subagent: "sub-agent",
};

const spent = ({ usd, percent }) => amount(usd, percent);
const ofBill = (cost) => spent(cost) + (cost.usd === null ? " of the bill" : "");

export function StandingContext({ scope }) {
  const overhead = useData("overhead", scope);
  return html`<${Card} title="Standing context"
    aside=${note("tools, skills and instructions, sent with every call")}>
    <${Loaded} of=${overhead}>
      ${(data) =>
        data.pieces.length
          ? html`<${Costs} ...${data} query=${overhead.key} />`
          : html`<p class="quiet">None is on record for this period.</p>`}
    <//>
  <//>`;
}

function Costs({ tokens: size, cost, never_used, never_used_cost, pieces, settings, query }) {
  const [showsAll, setShowsAll] = useState(false);
  // A server's row is the sum of its tools' rows.
  const { rows, offer } = useSteadyRows(numbered(pieces.filter((p) => p.kind !== "mcp_tool")), (p) => p.id, query);
  const unused = html` The ${counted(never_used, "thing")} that you never used cost <b>${ofBill(never_used_cost)}</b>.`;
  const most = Math.max(...rows.map((piece) => piece.cost.percent));
  const advice = settings.filter((each) => !each.on && each.saving.percent > 0);
  return html`<p class="lead">
      About <b>${tokens(size)}</b> tokens a call, which cost <b>${ofBill(cost)}</b>.${never_used > 0 && unused}
    </p>
    <table>
      <thead>
        <tr>
          <th>Piece</th><td class="wide" /><th class="wide">Last used</th><th class="figure wide">Tokens sent</th>
          <th class="figure">Cost</th>
        </tr>
      </thead>
      <tbody>${rows.slice(0, showsAll ? undefined : FIRST_ROWS).map((piece) => line(piece, most))}</tbody>
    </table>
    <div class="spread">
      ${rows.length > FIRST_ROWS &&
      html`<button class="link" onClick=${() => setShowsAll(!showsAll)}>
        ${showsAll ? "Show fewer" : `Show all ${rows.length}`}
      </button>`}
      ${offer}
    </div>
    ${advice.map(
      ({ setting, saving }) => html`<p class="advice"><code>${setting}</code> would have saved up to <b>${ofBill(saving)}</b>.</p>`,
    )}`;
}

// Two sections of a file may have one heading.
function numbered(pieces) {
  const seen = new Map();
  return pieces.map((piece) => {
    const name = JSON.stringify([piece.agent, piece.kind, piece.source, piece.name]);
    seen.set(name, (seen.get(name) ?? 0) + 1);
    return { ...piece, id: name + seen.get(name) };
  });
}

function line(piece, most) {
  const kind = piece.kind === "section" ? path(piece.source) : (KINDS[piece.kind] ?? "Killick's own");
  const facts = dotted(agentNames([piece.agent]), piece.shed && `To shed it: ${piece.shed}`);
  return html`<tr key=${piece.id}>
    <td class="main">
      <div class="beside">
        <b class="cut" title=${piece.name}>${piece.name.split(" > ").at(-1)}</b>
        <span class="quiet small cut">${kind}</span>
        ${piece.never_used && badge("never used", "mark")}
      </div>
      <div class="quiet small wraps">${facts}</div>
    </td>
    <td class="wide share">${meter(piece.cost.percent / most, piece.never_used ? "mark" : "spent")}</td>
    <td class="wide quiet amount">${piece.last_used ? day(piece.last_used) : "–"}</td>
    <td class="figure wide">
      ${tokens(piece.sent_tokens)}${piece.sent_tokens < piece.tokens && note(` of ${tokens(piece.tokens)}`)}
    </td>
    <td class="figure">${spent(piece.cost)}</td>
  </tr>`;
}
