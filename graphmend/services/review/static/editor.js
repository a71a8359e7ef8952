// A value of one's own. For a foreign key, the same field searches the records that it can name.

import { $, button, element } from "./dom.js";
import { call } from "./server.js";
import { count } from "./words.js";

let original = "";

export const isEditing = () => !$("editor").hidden;

export function openEditor({ cell, example, target }, pick) {
  original = cell.value ?? cell.old ?? "";
  $("editor").hidden = false;
  $("hint").textContent = target
    ? `Search ${target.label} by any of its values, and click a record to accept it. Or type a key.`
    : `Type ${example}. Enter accepts it, Shift+Enter starts a line, and Escape cancels.`;
  $("own").value = target ? "" : original;
  $("own").oninput = () => {
    showError(null);
    if (target) search(cell, pick).catch(showError);
  };
  $("own").oninput();
  $("own").focus();
  $("own").select();
}

export function closeEditor() {
  $("own").blur();
  $("editor").hidden = true;
  $("found").replaceChildren();
  showError(null);
}

// A text field turns every line break into \n, so the value's own kind is put back.
export function typedValue() {
  return original.includes("\r\n") ? $("own").value.replaceAll("\n", "\r\n") : $("own").value;
}

export function showError(error) {
  $("decision-error").textContent = error?.message ?? "";
  $("own").ariaInvalid = Boolean(error);
  $("insist").hidden = !error?.mayInsist;
}

async function search({ label, property }, pick) {
  const text = $("own").value;
  const { found, total } = await call("search", { field: [label, property], text });
  if (!isEditing() || text !== $("own").value) return;
  const choices = found.map(({ value, caption }) => button("", () => pick(value), element("b", "", value), ` ${caption}`));
  const rest = total > found.length ? `${count(total - found.length)} more fit. Type on to narrow them.` : "";
  $("found").replaceChildren(...choices, element("p", "soft", found.length ? rest : "No record fits."));
}
