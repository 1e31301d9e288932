// Forgetting with time to undo it, and reviewing with a person's approval.

import { api } from "./api.js";
import { act, tell } from "./notices.js";
import { choose, route } from "./route.js";
import { store } from "./store.js";

export const UNDO_SECONDS = 15;

export const identity = ({ project, id }) => JSON.stringify([project, id]);
export const asShown = ({ project, id, key }) => ({ project: project ?? "", id, key });

// By memory's key: `{erase, timer, since}` while it can be undone, then `{isErased}`.
// Erasing leaves no copy to restore from, so it is put off instead.
export const forgetting = store({});
const mark = (memory, state) => forgetting.set({ ...forgetting.get(), [memory.key]: state });

export function forget(memory, withReplaced) {
  const erase = async () => {
    clearTimeout(timer);
    mark(memory, { isErased: true });
    const done = await act("forget", "DELETE", "memory", { ...asShown(memory), with_replaced: withReplaced });
    if (!done) mark(memory, null);
    for (const { text } of done?.restored ?? []) tell(`In force again: ${text}`, { stays: true });
  };
  const timer = setTimeout(erase, 1000 * UNDO_SECONDS);
  mark(memory, { erase, timer, since: Date.now() });
}

export function undo(memory) {
  clearTimeout(forgetting.get()[memory.key].timer);
  mark(memory, null);
}

addEventListener("pagehide", () => Object.values(forgetting.get()).forEach((each) => each?.erase?.()));

// `killick dashboard` puts an approval in the address when a person runs it. It works once.
export async function admitReviewer() {
  const { approval } = route.get().params;
  if (!approval) return;
  choose({ approval: null });
  const admitted = await api("reviewer", { approval }, "POST").catch(() => null);
  if (admitted) sessionStorage.setItem("reviewer", admitted.reviewer);
}

addEventListener("hashchange", admitReviewer);

export function review(memory, action, project) {
  const reviewer = sessionStorage.getItem("reviewer");
  return act(action, "POST", "review", { ...asShown(memory), project, action, reviewer });
}
