// The filters live in the address, so that a reload, the back button and a bookmark keep them.

import { KINDS, STATUSES } from "./words.js";

export function isPercentage(text) {
  return /^(\d+\.?\d*|\.\d+)$/.test(text) && Number(text) <= 100;
}

// Whatever makes no sense is left out. Without a kind, the page shows the overview.
export function current() {
  const given = Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
  return {
    ...given,
    kind: Object.hasOwn(KINDS, given.kind) ? given.kind : "",
    status: Object.hasOwn(STATUSES, given.status) || given.status === "all" ? given.status : "suggested",
    least: isPercentage(given.least ?? "") ? given.least : "",
  };
}

export function href(filters) {
  return `#${new URLSearchParams(Object.entries(filters).filter(([, value]) => value))}`;
}

export function change(filters) {
  history.pushState(null, "", href({ ...current(), ...filters }));
}

// As the server takes them.
export function asFilter({ kind, status, table, column, group, text, least } = current()) {
  return {
    kind,
    ...(status === "flagged" ? { flag: "row_changed" } : { status: status === "all" ? null : status }),
    field: table ? [table, column ?? ""] : null,
    group: group || null,
    text: text || null,
    least: least ? Number((least / 100).toFixed(8)) : null,
  };
}
