/**
 * Decides whether a key is meant for the board. The focus cannot tell: when a field gives it up or
 * a dialog closes, it falls to the page or back to a node, while the user is still typing. So the
 * board gets keys from a press on it or a Tab to it, until the user turns to anything that takes keys.
 */
const TAKES_KEYS = "aside, dialog, input, textarea, select, [contenteditable], [popover]";

let isBoardActive = false;

const isIn = ({ target }: Event, selector: string) =>
  target instanceof Element && target.closest(selector) !== null;

export const boardHasKeyboard = () => isBoardActive;

/** Starts to follow the user's attention, and returns a function that stops it. */
export function followFocus(): () => void {
  const leave = (event: Event) => {
    if (isIn(event, TAKES_KEYS)) isBoardActive = false;
  };
  const enterOrLeave = (event: Event) => {
    if (isIn(event, ".flow")) isBoardActive = true;
    leave(event);
  };
  const listening = new AbortController();
  const options = { capture: true, signal: listening.signal };
  addEventListener("focusin", leave, options);
  addEventListener("keydown", leave, options);
  addEventListener("pointerdown", enterOrLeave, options);
  addEventListener("keyup", (event) => event.key === "Tab" && enterOrLeave(event), options);
  return () => listening.abort();
}
