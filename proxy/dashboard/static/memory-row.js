// One memory, and what can be done to it.

import { single, submitOnEnter, useSubmit } from "./forms.js";
import { dotted, moment } from "./format.js";
import { UNDO_SECONDS, asShown, forget, forgetting, review, undo } from "./memory-actions.js";
import { act, tell } from "./notices.js";
import { badge, html, note } from "./ui.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";

const FADED = ["dormant", "archived"];
const FLAGS = {
  UNREVIEWED: "Nobody has approved it",
  STALE: "It was last verified long ago",
  DOUBTED: "An agent asked to forget it",
  DELIBERATE: "It is so on purpose",
};
const REVIEWS = { approve: ["Approve", "Approved"], verify: ["Still holds", "Verified"], restore: ["Restore", "Restored"] };

export function MemoryRow({ memory, project, isGone }) {
  const row = useRef();
  const hadFocus = useRef(false);
  const [doing, setDoing] = useState(null);
  const leaving = forgetting.use()[memory.key];
  // A control that goes away hands the focus on within the row.
  hadFocus.current = row.current?.contains(document.activeElement);
  useLayoutEffect(() => {
    if (!hadFocus.current || row.current.contains(document.activeElement)) return;
    (row.current.querySelector("[data-first]") ?? row.current).focus({ preventScroll: true });
  });
  const done = () => setDoing(null);
  const body = () => {
    if (leaving) return html`<${Forgotten} memory=${memory} ...${leaving} />`;
    if (doing === "edit") return html`<${Editor} memory=${memory} onDone=${done} />`;
    if (isGone) return html`<p class="text quiet">${memory.text}</p>${note("No longer in this list.")}`;
    if (doing === "forget") return html`<${Correction} memory=${memory} onDone=${done} />`;
    return html`<${Facts} memory=${memory} /><${Actions} memory=${memory} project=${project} onDo=${setDoing} />`;
  };
  return html`<li ref=${row} tabindex="-1">${body()}</li>`;
}

function marks(memory) {
  const isSuperseded = memory.state === "superseded";
  const relevance = `Relevance ${memory.relevance.toFixed(2)}`;
  return [
    isSuperseded && badge(memory.withdrawn ? "withdrawn" : "superseded", "loss"),
    memory.pinned && badge("pinned", "violet", "It does not fade"),
    memory.standing && badge("standing rule", "ours", "It is in force for every task"),
    FADED.includes(memory.state) && !memory.standing && badge(memory.state, "quiet", relevance),
    memory.flags.map((flag) => badge(flag.toLowerCase(), "mark", FLAGS[flag])),
    memory.recalled && badge("would be recalled", "pink", "A prompt with these words would bring it up"),
  ];
}

function Facts({ memory }) {
  const facts = dotted(
    memory.kind,
    memory.author ? `shared by ${memory.author}` : memory.origin,
    !memory.project && "every project",
    memory.for_every_project && "for every project, once approved",
    memory.session_only && "one session only",
    moment(memory.created_at),
    memory.id,
  );
  const related = (words, text) => html`<p class="related">${words}: ${text}</p>`;
  return html`<div>
    <p class="text ${memory.state === "superseded" ? "struck" : ""}">${memory.text}</p>
    ${memory.successor && related("Superseded by", memory.successor.text)}
    ${memory.replaced.map((old) => related("Replaces", old.text))}
    ${memory.quote && related("Learned from", memory.quote)}
    <div class="facts">${marks(memory)}${note(facts)}</div>
  </div>`;
}

function reviewOf({ state, flags }) {
  if (state === "superseded") return "restore";
  if (flags.includes("UNREVIEWED")) return "approve";
  return flags.includes("STALE") || flags.includes("DOUBTED") ? "verify" : null;
}

function Actions({ memory, project, onDo }) {
  const action = reviewOf(memory);
  const pinning = memory.pinned ? "Unpin" : "Pin";
  const pin = () => act(pinning.toLowerCase(), "POST", "pin", { ...asShown(memory), pinned: !memory.pinned });
  const approve = async () => (await review(memory, action, project)) && tell(`${REVIEWS[action][1]} ${memory.id}.`);
  return html`<div class="actions plain">
    ${action && html`<button class=${action === "restore" ? "" : "primary"} onClick=${single(approve)}>${REVIEWS[action][0]}</button>`}
    <button data-first onClick=${single(() => onDo("edit"))}>Edit</button>
    <button onClick=${single(pin)}>${pinning}</button>
    <button onClick=${single(() => (memory.replaced.length ? onDo("forget") : forget(memory, false)))}>Forget</button>
  </div>`;
}

function Editor({ memory, onDone }) {
  const [text, setText] = useState(memory.wording);
  const read = useRef(memory);
  const save = useSubmit(async () => {
    if (await act("save", "PATCH", "memory", { ...asShown(read.current), text })) onDone();
    else read.current = memory; // the error has quoted any change made meanwhile
  });
  return html`<form onSubmit=${save} onKeyDown=${(event) => event.key === "Escape" && onDone()}>
    <textarea data-first aria-label="Text of the memory" required value=${text}
      onInput=${(event) => setText(event.target.value)} onKeyDown=${submitOnEnter} />
    <div class="actions">
      <button class="primary">Save</button><button type="button" onClick=${single(onDone)}>Cancel</button>
    </div>
  </form>`;
}

function Correction({ memory, onDone }) {
  const choice = (withReplaced) =>
    single(() => {
      forget(memory, withReplaced);
      onDone();
    });
  return html`<div class="question">
    <p class="text">${memory.text}</p>
    <div class="banner" role="alert">
      <p>This is a correction. Forgetting it alone puts back in force what it replaced:</p>
      ${memory.replaced.map((old) => html`<p class="text"><b>${old.text}</b></p>`)}
    </div>
    <div class="actions">
      <button onClick=${choice(true)}>Forget it and all it replaced</button>
      <button onClick=${choice(false)}>Forget it, and restore the old</button>
      <button data-first onClick=${single(onDone)}>Cancel</button>
    </div>
  </div>`;
}

function Forgotten({ memory, erase, since }) {
  const [elapsed] = useState(Date.now() - since);
  if (!erase) return note("Erased.");
  return html`<div>
      <p class="text struck">${memory.text}</p>
      <div class="facts" role="status">${note(`Forgotten. You have ${UNDO_SECONDS} seconds to undo it.`)}</div>
      <i class="fuse" style=${{ animationDuration: `${UNDO_SECONDS}s`, animationDelay: `${-elapsed}ms` }} />
    </div>
    <div class="actions">
      <button onClick=${single(erase)}>Erase now</button>
      <button data-first class="primary" onClick=${single(() => undo(memory))}>Undo</button>
    </div>`;
}
