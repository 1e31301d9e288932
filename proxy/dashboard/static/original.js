// Text whose references open, and the dialog in which they do.

import { useData } from "./api.js";
import { counted } from "./format.js";
import { Button, Loaded, html, note } from "./ui.js";
import { useLayoutEffect, useRef, useState } from "./vendor/hooks.js";

export function Passage({ text, references, onOpen }) {
  const pieces = references.length ? text.split(new RegExp(`(${references.join("|")})`)) : [text];
  const opener = (ref) =>
    html`<button class="reference" title="Open the original" onClick=${() => onOpen(ref)}>${ref}</button>`;
  return html`<pre tabindex="0">${pieces.map((piece, at) => (at % 2 ? opener(piece) : piece))}</pre>`;
}

// `of` names the request that the first reference was found in.
export function OriginalDialog({ of, first, onClose }) {
  const dialog = useRef();
  const close = useRef();
  const [trail, setTrail] = useState([first]);
  const ref = trail.at(-1);
  useLayoutEffect(() => void dialog.current.showModal(), []);
  const open = (next) => {
    setTrail([...trail, next]);
    close.current.focus();
  };
  return html`<dialog ref=${dialog} onClose=${onClose} aria-labelledby="original">
    <header class="spread">
      <h2 id="original">Original <code>${ref}</code></h2>
      <div class="tools">
        <${Button} isOff=${trail.length === 1} onClick=${() => setTrail(trail.slice(0, -1))}>Back<//>
        <button ref=${close} autofocus onClick=${() => dialog.current.close()}>Close</button>
      </div>
    </header>
    <${Original} key=${ref} query=${{ ...of, ref }} onOpen=${open} />
  </dialog>`;
}

function Original({ query, onOpen }) {
  return html`<${Loaded} of=${useData("original", query, { live: false })}>
    ${({ text, references, pictures }) =>
      html`<${Passage} text=${text} references=${references} onOpen=${onOpen} />
        ${note(
          `Secrets${pictures ? ` and ${counted(pictures, "picture")}` : ""} are hidden here. ` +
            `For the exact text: killick expand ${query.ref}`,
        )}`}
  <//>`;
}
