// Buttons and forms that act once, however eagerly they are pressed.

import { useRef } from "./vendor/hooks.js";

// The second click of a double-click would land on whatever has taken the first button's place.
export const single = (handle) => (event) => event.detail > 1 || handle();

// Gives `send` the form, unless it is still busy with the last one.
export function useSubmit(send) {
  const sending = useRef(null);
  return (event) => {
    event.preventDefault();
    sending.current ??= send(event.target).finally(() => (sending.current = null));
  };
}

// Enter submits, as in a chat. Shift and Enter begins a new line.
export function submitOnEnter(event) {
  if (event.key !== "Enter" || event.shiftKey || event.isComposing) return;
  event.preventDefault();
  event.target.form.requestSubmit();
}
