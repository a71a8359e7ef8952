// The controls above the list.

import { change, current, isPercentage } from "./address.js";
import { $ } from "./dom.js";
import { columnName, count, STATUSES } from "./words.js";

export function showFilters(page) {
  const { kind, status, table, column, group, text, least } = current();
  const counts = page.counts[kind];
  const statuses = Object.keys(STATUSES).filter((name) => counts[name] || name === status || name === "suggested");
  offer("status", status, [...statuses.map((name) => [name, `${STATUSES[name]} (${count(counts[name])})`]), ["all", "All"]]);
  const fields = page.fields.map(([label, property, size]) => [
    JSON.stringify([label, property]),
    `${columnName({ label, property })} (${count(size)})`,
  ]);
  offer("field", table ? JSON.stringify([table, column ?? ""]) : "", [["", "All"], ...fields]);
  const groups = page.groups.first.map((like) => [like.group, `${count(like.size)} in ${columnName(like)}: ${like.title}`]);
  const listed = groups.length < page.groups.total ? `, the first ${groups.length} listed` : "";
  offer("group", group ?? "", [["", `All (${count(page.groups.total)}${listed})`], ...groups]);
  if (document.activeElement !== $("text")) $("text").value = text ?? "";
  if (document.activeElement !== $("least") && areFiltersValid()) $("least").value = least;
  const isDecided = ["accepted", "rejected", "flagged"].includes(status);
  $("accept-all").hidden = !["suggested", "applied", "flagged"].includes(status);
  $("reject-all").hidden = !["suggested", "applied", "skipped"].includes(status);
  $("reopen-all").hidden = !isDecided;
  for (const id of ["accept-all", "reject-all", "reopen-all"]) $(id).disabled = !page.total || !areFiltersValid();
}

// A choice that nothing passes any more stays on offer, or the control would claim that all are shown.
function offer(id, chosen, choices) {
  const all = choices.some(([value]) => value === chosen) ? choices : [...choices, [chosen, "None left of this choice"]];
  $(id).replaceChildren(...all.map(([value, text]) => new Option(text, value)));
  $(id).value = chosen;
}

export function areFiltersValid() {
  return $("least").value.trim() === "" || isPercentage($("least").value.trim());
}

// A control keeps the focus, so that what is typed into it decides nothing.
export function watchFilters(reload) {
  $("filters").onchange = ({ target }) => {
    $("least").ariaInvalid = !areFiltersValid();
    $("least-error").textContent = areFiltersValid() ? "" : "Type a number from 0 to 100. This one is not in use.";
    if (target.id === "field") {
      const [table, column] = JSON.parse(target.value || "[]");
      change({ table, column, group: "" });
    } else if (target.id !== "least" || areFiltersValid()) {
      change({ [target.id]: target.value.trim() });
    }
    reload();
  };
}
