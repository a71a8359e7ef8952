// What every view has: the tabs, undo and redo, and the line that says what was done.

import { current, href } from "./address.js";
import { $, element, link } from "./dom.js";
import { count, KINDS } from "./words.js";

// The steps that undo and redo would take, each with its title and one of its items.
export const steps = { undo: null, redo: null };

export function showHeader({ counts, undo, redo }) {
  const tab = (kind, ...children) => {
    const made = link("", href({ kind }), ...children);
    made.ariaCurrent = kind === current().kind ? "page" : null;
    return made;
  };
  const found = Object.keys(KINDS).filter((kind) => Object.values(counts[kind]).some(Boolean));
  const tabs = found.map((kind) => tab(kind, KINDS[kind].title, " ", element("b", "", count(counts[kind].suggested))));
  $("tabs").replaceChildren(tab("", "Overview"), ...tabs);
  Object.assign(steps, { undo, redo });
  for (const [name, step] of Object.entries(steps)) Object.assign($(name), { disabled: !step, title: step?.title ?? "" });
  $("next-undo").textContent = undo ? `Last: ${undo.title}` : "Each decision is saved at once.";
}

export function tell(text) {
  $("message").textContent = text;
}

export function staleWarning({ stale }) {
  return stale ? `Someone else had changed ${stale === 1 ? "one of these, so it stays" : `${count(stale)} of these, so they stay`} as they left it.` : "";
}
