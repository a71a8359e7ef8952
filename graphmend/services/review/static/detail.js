// The selected change. Each kind has a view, which also words the buttons.

import { captionOf, cellView } from "./cell_view.js";
import { $, element } from "./dom.js";
import { closeEditor } from "./editor.js";
import { groupView } from "./group_view.js";
import { linkView } from "./link_view.js";
import { columnName, count, mayHaveNoValue, percent, recordName, STATUSES } from "./words.js";

const VIEWS = { holes: cellView, errors: cellView, duplicates: groupView, links: linkView };

// As the server gave it, with the words of its buttons.
export let shown = null;

export function showDetail(detail, like) {
  closeEditor();
  $("detail").hidden = !detail;
  shown = detail && { ...detail, ...VIEWS[detail.item.kind](detail) };
  if (!shown) return;
  const { item, cell } = shown;
  $("where").textContent = `${item.label} ${recordName(item)}`;
  $("facts").textContent = facts(item, cell);
  for (const id of ["value", "view", "records"]) $(id).replaceChildren(...(shown[id] ?? []).filter(Boolean));
  if (item.status === "accepted" && !item.flag && item.kind !== "duplicates") shown.accept = false;
  if (item.status === "rejected") shown.reject = false;
  showButtons();
  $("reopen").hidden = !["accepted", "rejected"].includes(item.status);
  $("alternatives").replaceChildren(...alternatives());
  $("reason").textContent = shown.reason ?? cell.reason;
  $("cited").hidden = !cell.rule;
  $("cited").lastChild.textContent = cell.rule;
  showLike(item, like);
  $("detail").scrollTop = 0;
}

export function showButtons(words = shown) {
  for (const id of ["accept", "reject", "edit"]) {
    $(id).hidden = !words[id];
    $(id).firstChild.textContent = words[id] || "";
  }
}

function facts(item, cell) {
  const isCell = cell.kind !== "duplicates";
  return [
    STATUSES[item.status],
    isCell && cell.doubt !== null && `${percent(cell.doubt)} likely to be wrong`,
    item.confidence !== null && `${percent(item.confidence)} sure${mayHaveNoValue(item) ? ", if the blank has a value" : ""}`,
    cell.interval && `an estimate: the truth lies from ${cell.interval}, nine times in ten`,
  ].filter(Boolean).join(" · ");
}

function alternatives() {
  const others = (shown.edit && shown.cell.alternatives) || [];
  const buttons = others.map((value, index) => {
    const made = element("button", "", value, captionOf(value, shown.target), " ", element("kbd", "", index + 1));
    made.dataset.index = index;
    return made;
  });
  return buttons.length ? [element("span", "soft", "Or accept"), ...buttons] : [];
}

function showLike(item, like) {
  $("like").hidden = !(like?.size > 1 && item.status === "suggested");
  if ($("like").hidden) return;
  $("like-title").textContent = `${count(like.size)} in ${columnName(like)} are alike. ${like.title}`;
  $("accept-like").textContent = "Accept these…";
  $("accept-like").hidden = !shown.accept || mayHaveNoValue(item);
  $("reject-like").textContent = "Reject these…";
}
