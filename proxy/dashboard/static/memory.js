// The memory page: what is remembered, how alive it is, and a way to forget it.

import { api } from "./api.js";
import { empty, h, meter, note, present } from "./dom.js";
import { counted, moment, projectName } from "./format.js";

const HUES = {
  fresh: "blue",
  active: "ours",
  dormant: "mark",
  archived: "quiet",
  superseded: "quiet",
};

export function memoryPage(root) {
  const state = { search: "", archived: false };
  const change = (changes) => {
    Object.assign(state, changes);
    update();
  };
  let typing;
  const search = (event) => {
    clearTimeout(typing);
    typing = setTimeout(() => change({ search: event.target.value }), 150);
  };
  const projects = h("select", {
    "aria-label": "Project",
    onchange: () => change({ project: projects.value }),
  });
  const box = h("input", {
    type: "search",
    placeholder: "Search memories",
    "aria-label": "Search memories",
    oninput: search,
  });
  const archived = h("button", { onclick: () => change({ archived: !state.archived }) });
  const results = h("div");
  const main = h(
    "main",
    {},
    h("h1", {}, "Memory"),
    h("div", { class: "tools" }, projects, box, archived),
    results,
  );
  let latest = 0;
  let shown;

  async function update() {
    const turn = ++latest;
    const found = await api("memories", state);
    // An unchanged list is left alone, so that a call in the background cannot undo a click.
    const seen = JSON.stringify([found, state]);
    if (!found || turn !== latest || seen === shown) return;
    shown = seen;
    state.project = found.project;
    projects.replaceChildren(...found.projects.map((id) => option(id, found)));
    archived.textContent = `${state.archived ? "Hide" : "Show"} archived (${found.archived})`;
    archived.hidden = !found.archived;
    results.replaceChildren(...present(listing(found, state, update)));
    if (main.parentNode !== root) root.replaceChildren(main);
  }
  return update;
}

function option(id, { project, projects }) {
  const namesakes = projects.filter((other) => projectName(other) === projectName(id));
  const label = id ? (namesakes.length > 1 ? id : projectName(id)) : "User-wide only";
  return h("option", { value: id, selected: id === project }, label);
}

function listing({ memories, total, archived }, state, update) {
  if (memories.length) {
    return [
      h(
        "ul",
        { class: "card memories" },
        memories.map((memory) => row(memory, update)),
      ),
      total > memories.length &&
        note(
          `The newest ${memories.length} of ${counted(total, "memory", "memories")}. Search to find the rest.`,
        ),
    ];
  }
  if (archived) return [empty("Only archived memories", "Show them with the button above.")];
  if (state.search) return [empty("No memory matches", "Try fewer words.")];
  return [
    empty(
      "Nothing remembered yet",
      "Killick learns as you work, or use ",
      h("code", {}, "killick memory add"),
      ".",
    ),
  ];
}

function row(memory, update) {
  const hue = HUES[memory.state];
  const facts = [
    memory.kind,
    memory.origin,
    !memory.project && "user-wide",
    ...memory.flags,
    moment(1000 * memory.created_at),
    memory.id,
  ];
  return h(
    "li",
    {},
    h("span", { class: "badge", hue }, memory.state),
    h("div", {}, h("p", {}, memory.text), note(present(facts).join(" · "))),
    h(
      "div",
      {},
      h("div", { class: "spread" }, note("relevance"), note(memory.relevance.toFixed(2))),
      meter(memory.relevance, hue),
    ),
    forgetButton(memory, update),
  );
}

// Forgetting cannot be undone, so it takes a second click.
function forgetButton({ project, id }, update) {
  const arm = (armed) => {
    button.textContent = armed ? "Yes, forget" : "Forget";
    button.classList.toggle("danger", armed);
  };
  const click = async () => {
    if (!button.classList.contains("danger")) return arm(true);
    if (await api("memory", { project: project ?? "", id }, "DELETE")) update();
  };
  const button = h("button", { onclick: click, onblur: () => arm(false) }, "Forget");
  return button;
}
