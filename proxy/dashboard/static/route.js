// All that the reader has chosen is in the address, as `#page/id?name=value`, so it survives a reload.

import { store } from "./store.js";

function read() {
  const [path, query] = location.hash.slice(1).split("?");
  const [page, id = ""] = path.split("/");
  const params = Object.fromEntries(new URLSearchParams(query));
  return { page, id: new URLSearchParams(`id=${id}`).get("id"), params };
}

export const route = store(read());
addEventListener("hashchange", () => route.set(read()));

export const queryOf = (params) =>
  String(new URLSearchParams(Object.entries(params).filter(([, value]) => value != null)));

export function link(page, params = {}, id = "") {
  const query = queryOf(params);
  return `#${page}${id && `/${encodeURIComponent(id)}`}${query && `?${query}`}`;
}

// Changes the address without adding to the browser's history.
export function choose(changes) {
  const { page, id, params } = route.get();
  history.replaceState(null, "", link(page, { ...params, ...changes }, id));
  route.set(read());
}
