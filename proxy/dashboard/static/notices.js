// What came of an action. An error stays until it is dismissed.

import { api, outage, refresh } from "./api.js";
import { store } from "./store.js";
import { html, prose } from "./ui.js";

const NEWS_MILLISECONDS = 6000;

const notices = store([]);
const dismiss = (notice) => notices.set(notices.get().filter((each) => each !== notice));

export function tell(text, { stays = false, isError = false } = {}) {
  const notice = { text, isError };
  notices.set([...notices.get().filter((each) => each.text !== text), notice]);
  if (!stays && !isError) setTimeout(dismiss, NEWS_MILLISECONDS, notice);
}

// Resolves to the answer, or to null once the failure is on show.
export async function act(doing, method, name, query) {
  try {
    return await api(name, query, method);
  } catch (error) {
    tell(`Could not ${doing}: ${error.message}`, { isError: true });
    return null;
  } finally {
    await refresh();
  }
}

export function Notices() {
  const problem = outage.use();
  return html`<div class="notices" aria-live="polite">
    ${problem && html`<p class="notice error" role="alert">${problem}</p>`}
    ${notices.use().map(
      ({ text, isError }, at, all) =>
        html`<div key=${text} class="notice ${isError ? "error" : ""}" role=${isError ? "alert" : "status"}>
          <p>${prose(text)}</p>
          <button onClick=${() => dismiss(all[at])}>Dismiss</button>
        </div>`,
    )}
  </div>`;
}
