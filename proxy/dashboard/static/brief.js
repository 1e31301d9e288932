// What a project's next session will be told.

import { useData } from "./api.js";
import { counted, dotted } from "./format.js";
import { Card, Disclosure, Loaded, html, note, tint } from "./ui.js";

const NOTHING = "Nothing yet: no standing rule, pitfall or earlier session is known here.";
const OFF = "Nothing: retrieval.enabled or retrieval.brief_tokens turns the brief off.";
const GLIMPSE_CHARACTERS = 130;

export const Brief = ({ project }) =>
  html`<aside>
    <${Card} title="The brief" aside=${note("what the next session is told")}>
      <${Loaded} of=${useData("brief", { project })}>
        ${(brief) => (brief.text ? contents(brief) : html`<p class="quiet">${brief.enabled ? NOTHING : OFF}</p>`)}
      <//>
    <//>
  </aside>`;

const contents = ({ text, rules, pitfalls, handoffs }) =>
  html`<div class="brief">
    ${section("Standing rules", "ours", rules.map((rule) => rule.text))}
    ${section("Pitfalls", "mark", pitfalls.map(pitfall))}
    ${section("Recent sessions", "violet", handoffs.map(handoff))}
    <${Disclosure} summary="The exact text">${() => html`<pre>${text}</pre>`}<//>
  </div>`;

const section = (title, hue, items) =>
  items.length > 0 &&
  html`<h3>${title}</h3><ul style=${tint(hue)}>${items.map((item) => html`<li>${item}</li>`)}</ul>`;

const glimpse = (text) => (text.length > GLIMPSE_CHARACTERS ? `${text.slice(0, GLIMPSE_CHARACTERS)}…` : text);

function pitfall({ command, error, instead, first }) {
  const fix = instead ? "Instead" : "First";
  return html`<code>${glimpse(command)}</code>
    <p class="quiet small">${glimpse(error)}</p>
    ${(instead || first) && html`<p class="small">${fix}: <code>${glimpse(instead || first)}</code></p>`}`;
}

function handoff({ prompts, branch, files, is_finished }) {
  const changed = files.length && `${counted(files.length, "file")} changed`;
  return html`${glimpse(prompts[0])}
    <p class="quiet small">${dotted(branch, changed, !is_finished && "cut off or still running")}</p>`;
}
