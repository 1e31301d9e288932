// The frame around the pages.

import { poll, refresh, useData } from "./api.js";
import { MemoryPage } from "./memory.js";
import { admitReviewer } from "./memory-actions.js";
import { Notices } from "./notices.js";
import { OverviewPage } from "./overview.js";
import { link, route } from "./route.js";
import { SessionsPage } from "./sessions.js";
import { html } from "./ui.js";
import { useLayoutEffect } from "./vendor/hooks.js";
import { render } from "./vendor/preact.js";

const PAGES = new Map([
  ["overview", ["Overview", OverviewPage]],
  ["sessions", ["Sessions", SessionsPage]],
  ["memory", ["Memory", MemoryPage]],
]);

function App() {
  const { page, params } = route.use();
  const current = PAGES.has(page) ? page : "overview";
  const [heading, Page] = PAGES.get(current);
  const projects = useData("projects").data ?? [];
  const shared = { project: params.project || null, days: params.days };
  useLayoutEffect(() => {
    document.title = `${heading} · Killick`;
    scrollTo(0, 0);
  }, [current]);
  return html`<header class="top">
      <span class="brand"><img src="static/anchor.svg" alt="" width="26" height="26" /><span>Killick</span></span>
      <nav aria-label="Pages">
        ${[...PAGES].map(
          ([name, [title]]) =>
            html`<a href=${link(name, shared)} aria-current=${name === current ? "page" : null}>${title}</a>`,
        )}
      </nav>
    </header>
    <main tabindex="-1"><${Page} projects=${projects} /></main>
    <${Notices} />`;
}

history.scrollRestoration = "manual";
await Promise.all([admitReviewer(), refresh()]);
render(html`<${App} />`, document.body);
poll();
