// Chooses the page from the address, and redraws it when the ledger changes.

import { api } from "./api.js";
import { counted, dollars, percent, tokens } from "./format.js";
import { memoryPage } from "./memory.js";
import { sessionsPage } from "./sessions.js";

const POLL_MILLISECONDS = 3000;
// Summing a large ledger takes a while, so the proxy then rests for this many times as long.
const LIFETIME_RESTS = 100;

let summed = { until: 0 };

const roots = { sessions: document.createElement("div"), memory: document.createElement("div") };
const pages = { sessions: sessionsPage(roots.sessions), memory: memoryPage(roots.memory) };
document.getElementById("page").append(...Object.values(roots));

function route() {
  const [name, id = ""] = location.hash.slice(1).split("/");
  const page = name === "memory" ? name : "sessions";
  for (const link of document.querySelectorAll("nav a")) {
    link.ariaCurrent = link.dataset.page === page ? "page" : null;
    roots[link.dataset.page].hidden = link.dataset.page !== page;
  }
  return pages[page](new URLSearchParams(`id=${id}`).get("id"));
}

async function showLifetime() {
  const ever = await api("lifetime");
  if (!ever) return;
  const amount =
    ever.saved_usd === null
      ? percent(Math.abs(ever.saved_percent))
      : dollars(Math.abs(ever.saved_usd));
  const facts = [
    counted(ever.sessions, "session"),
    `${tokens(Math.abs(ever.avoided_tokens))} tokens ${ever.avoided_tokens < 0 ? "added" : "avoided"}`,
    `about ${amount} ${ever.saved_percent < 0 ? "lost" : "saved"}`,
  ];
  document.getElementById("lifetime").textContent = ever.sessions
    ? `Lifetime: ${facts.join(" · ")}`
    : "";
}

async function poll(drawn) {
  const revision = document.hidden && drawn ? drawn : await api("revision");
  if (revision && revision !== drawn) await route();
  if (revision && revision !== summed.revision && Date.now() > summed.until) {
    const started = Date.now();
    await showLifetime();
    summed = { revision, until: started + LIFETIME_RESTS * (Date.now() - started) };
  }
  setTimeout(poll, POLL_MILLISECONDS, revision);
}

addEventListener("hashchange", route);
poll(null);
