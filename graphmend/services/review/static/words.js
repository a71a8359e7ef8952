// How numbers, kinds and changes are put.

import { element } from "./dom.js";

export const KINDS = {
  holes: { title: "Holes", about: "Blanks, and what belongs in them" },
  errors: { title: "Wrong values", about: "Suspect cells, and their repairs" },
  duplicates: { title: "Duplicates", about: "Records that are one thing" },
  links: { title: "Links", about: "Missing relationships and labels" },
};
export const STATUSES = {
  suggested: "Open",
  applied: "Applied",
  skipped: "Skipped",
  accepted: "Accepted",
  rejected: "Rejected",
  flagged: "Flagged",
};

export const count = (number) => number.toLocaleString("en");
// Rounded down, so that a change passes a threshold that is typed as it is shown.
export const percent = (share) => `${Math.floor(share * 1000 + 1e-6) / 10}%`;
export const columnName = ({ label, property }) => (property ? `${label}.${property}` : label);
export const recordName = ({ name, caption }) => (caption ? `${name} · ${caption}` : name);
export const mayHaveNoValue = ({ blank }) => blank === "unclear" || blank === "meant";

export function sureness(item) {
  if (item.status === "accepted" || item.status === "rejected") return item.flag ? "flagged" : item.status;
  if (mayHaveNoValue(item)) return item.blank;
  if (item.confidence !== null) return percent(item.confidence);
  return item.doubt === null ? "" : "suspect";
}

// The two parts of an item's line in a list: where it is, and what would change.
export function summary(item) {
  const part = (...children) => element("span", "", ...children);
  if (item.kind === "links") return [part(item.start), part(element("span", "soft type", `${item.property || "label"} → `), item.end)];
  if (item.kind === "duplicates") return [part(recordName(item)), part(`${item.size} records`)];
  const old = item.old !== null && item.old !== item.value && element("del", "soft", item.old);
  return [part(recordName(item)), element("span", "values", old, element("b", "", item.value ?? ""))];
}
