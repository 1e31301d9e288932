// The sessions page: the list, beside the chosen session.

import { api } from "./api.js";
import { contextView } from "./context.js";
import { empty, h, present } from "./dom.js";
import { counted, moment, percent, tone } from "./format.js";
import { sessionView, title } from "./session.js";

const PAGE_SIZE = 40;

export function sessionsPage(root) {
  const list = h("ul", { "aria-label": "Sessions" });
  const main = h("main");
  const split = h("div", { class: "split" }, h("aside", {}, list), main);
  let limit = PAGE_SIZE;
  let latest = 0;
  let shown;

  return async function update(wanted) {
    const turn = ++latest;
    const sessions = await api("sessions", { limit: limit + 1 });
    if (!sessions || turn !== latest) return;
    if (!sessions.length) {
      const advice = [
        "Start an agent with ",
        h("code", {}, "killick run claude"),
        " and its calls appear here.",
      ];
      return root.replaceChildren(empty("No sessions yet", advice));
    }
    const id = wanted || sessions[0].sessions[0];
    const session = await api("session", { id });
    // Another session's calls must not redraw this one under the reader.
    const seen = JSON.stringify(session);
    const context = session && seen !== shown && (await api("context", { id }));
    if (turn !== latest) return;
    const more = () => {
      limit += PAGE_SIZE;
      update(wanted);
    };
    list.replaceChildren(
      ...present([
        sessions.slice(0, limit).map((summary) => entry(summary, id)),
        sessions.length > limit && h("li", {}, h("button", { onclick: more }, "Show more")),
      ]),
    );
    const view = session
      ? sessionView(session, contextView(id, context))
      : [empty("No such session", "Choose one from the list.")];
    if (seen !== shown) main.replaceChildren(...present(view));
    shown = seen;
    if (split.parentNode !== root) root.replaceChildren(split);
  };
}

function entry(summary, chosen) {
  const [id] = summary.sessions;
  const share = summary.saved_percent;
  const saving = share ? `${percent(Math.abs(share))} ${share < 0 ? "lost" : "saved"}` : "";
  const link = h(
    "a",
    { href: `#sessions/${encodeURIComponent(id)}`, "aria-current": id === chosen && "true" },
    h(
      "div",
      { class: "spread" },
      h("b", { class: "cut" }, title(summary)),
      h("span", { class: `small amount ${tone(share)}` }, saving),
    ),
    h(
      "div",
      { class: "quiet small cut" },
      [...summary.agents.filter((agent) => agent !== "unknown"), counted(summary.requests, "call"), moment(summary.ended_at)].join(
        " · ",
      ),
    ),
  );
  return h("li", {}, link);
}
