// Decisions about the selected change, and about many.

import { asFilter } from "./address.js";
import { showButtons, shown } from "./detail.js";
import { $, element, onClick } from "./dom.js";
import { closeEditor, isEditing, openEditor, showError, typedValue } from "./editor.js";
import { areFiltersValid } from "./filters.js";
import { untickedMembers } from "./group_view.js";
import { staleWarning, tell } from "./header.js";
import { load, loadNext } from "./list.js";
import { call, queue } from "./server.js";
import { count, summary, sureness } from "./words.js";

const VERBS = { accept: "Accept", reject: "Reject", reopen: "Take back" };

// A click is about the change that was on show, even if another is by the time that its turn comes.
export function forShown(step) {
  const seen = shown;
  queue(() => seen === shown && step());
}

export async function decide(action, more = {}) {
  if (!shown || (more.value === undefined && $(action).hidden)) return;
  const { id, status } = shown.item;
  let result;
  try {
    result = await call("decide", { action, cells: { id, status }, ...more });
  } catch (error) {
    return showError(error);
  }
  tell(staleWarning(result));
  await loadNext(id);
}

export function accept(insists = false) {
  if (isEditing() && shown.target && !typedValue().trim()) return showError(new Error("Pick a record first."));
  return decide("accept", isEditing() ? { value: typedValue(), insists } : { apart: untickedMembers() });
}

export async function acceptAlternative(index) {
  const value = shown?.edit && shown.cell.alternatives?.[index];
  if (value) await decide("accept", { value });
}

export function edit() {
  if (!shown?.edit) return;
  if (isEditing()) return cancelEdit();
  openEditor(shown, (value) => {
    $("own").value = value;
    forShown(accept);
  });
  showButtons({ ...shown, accept: "Accept this value", reject: false, edit: "Cancel" });
}

export function cancelEdit() {
  closeEditor();
  if (shown) showButtons();
}

// Asks first, and shows the least sure of those that it would cover.
export async function decideMany(action, narrowed = {}) {
  if (!areFiltersValid()) return $("least").focus();
  const decision = { action, cells: { ...asFilter(), ...narrowed } };
  const { count: covered, held_back: heldBack, examples } = await call("preview", decision);
  $("question").textContent = covered ? `${VERBS[action]} ${count(covered)}?` : `None of these can be ${action === "reopen" ? "taken back" : `${action}ed`} together`;
  $("held-back").textContent = heldBack
    ? `${count(heldBack)} are left out: their blanks may have no value, or they have none to accept. Decide those one by one, or settle their column on the overview.`
    : "";
  const lines = examples.map((item) => element("div", "", ...summary(item), element("span", "number", sureness(item))));
  $("examples").replaceChildren(element("p", "soft", covered > lines.length ? "The least sure of them:" : ""), ...lines);
  Object.assign($("proceed"), { hidden: !covered, textContent: `${VERBS[action]} ${count(covered)}` });
  onClick($("cancel"), () => $("confirm").close());
  onClick($("proceed"), () => {
    $("confirm").close();
    queue(() => writeMany(decision));
  });
  $("confirm").showModal();
}

async function writeMany(decision) {
  tell("Writing…");
  try {
    tell(staleWarning(await call("decide", decision)));
  } catch (error) {
    tell("");
    throw error;
  } finally {
    await load(0); // a constraint may have refused only some
  }
}
