// Asking the proxy, and asking again when its stores change.

import { queryOf } from "./route.js";
import { store } from "./store.js";
import { useEffect, useLayoutEffect, useState } from "./vendor/hooks.js";

const POLL_MILLISECONDS = 2000;
// Summing a large ledger takes a while, so the proxy then rests for this many times as long.
const RESTS = 10;
const SILENT = "Killick is not answering. Start it again with: killick dashboard";

const token = new URLSearchParams(location.search).get("token");
const loading = new Set();
export const revision = store("");
export const outage = store("");

export async function api(name, query = {}, method = "GET") {
  const hasBody = method === "POST" || method === "PATCH";
  const response = await fetch(`api/${name}?${hasBody ? "" : queryOf(query)}`, {
    method,
    headers: { authorization: `Bearer ${token}` },
    body: hasBody ? new URLSearchParams(queryOf(query)) : null,
    keepalive: method === "DELETE", // it may be sent as the tab closes
  }).catch(() => {
    throw new Error(SILENT);
  });
  if (!response.ok) throw new Error(await response.text());
  return response.json();
}

export async function refresh() {
  try {
    revision.set(await api("revision"));
    outage.set("");
  } catch (error) {
    outage.set(error.message);
  }
}

document.addEventListener("visibilitychange", () => document.hidden || refresh());

export async function poll() {
  const started = Date.now();
  if (!document.hidden) await refresh();
  await new Promise((drawn) => setTimeout(drawn));
  await Promise.allSettled(loading);
  setTimeout(poll, Math.max(POLL_MILLISECONDS, RESTS * (Date.now() - started)));
}

// The last answer stays until there is another. `key` names the query that it answered.
// A failure is tried again, and so is an answer that `isFinal` turns down.
export function useData(name, query = {}, { live = true, isFinal = () => true } = {}) {
  const [state, setState] = useState({});
  const [attempt, setAttempt] = useState(0);
  const key = queryOf(query);
  const current = revision.use();
  useLayoutEffect(() => {
    let isWanted = true;
    const settle = (changes) => isWanted && setState((old) => ({ ...old, ...changes }));
    const request = api(name, query)
      .then((data) => settle({ data, key, error: null }))
      .catch((error) => settle({ error: error.message }))
      .finally(() => loading.delete(request));
    loading.add(request);
    return () => {
      isWanted = false;
    };
  }, [key, live && current, attempt]);
  useEffect(() => {
    if (!state.error && (state.data === undefined || isFinal(state.data))) return;
    const timer = setTimeout(setAttempt, POLL_MILLISECONDS, attempt + 1);
    return () => clearTimeout(timer);
  }, [state]);
  // The banner already tells of an outage, and a second one would move what is being read.
  const isTold = state.error === SILENT && state.key === key;
  return { ...state, error: isTold ? null : state.error, isCurrent: state.key === key };
}
