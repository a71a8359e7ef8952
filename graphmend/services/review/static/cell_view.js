// A hole or a wrong value: what it is to become, and the records that speak for that.

import { element } from "./dom.js";
import { longText, recordTable, tablesByLabel } from "./records.js";

export function cellView({ cell, item, record, donors, neighbours, target }) {
  const isRepair = cell.kind === "errors";
  const own = { ...record, link: "this record" };
  const evidence = [own, ...donors.map((donor) => ({ ...donor, link: "evidence" })), ...neighbours];
  const shares = (value, first) => (value !== null && value === first ? "same" : "");
  const named = (target?.records ?? []).map((row) => ({ ...row, link: row.link === "old" ? "named before" : "named by the value" }));
  const mayAccept = isRepair || cell.value !== null;
  return {
    value: isRepair ? oldBesideNew(cell, target) : [element("h2", "", `${cell.property} = `, valueOf(cell.value, target))],
    accept: mayAccept && (item.status === "applied" || item.flag ? "Keep it" : cell.value === null ? "Empty the cell" : "Accept"),
    reject: isRepair ? "Keep the old value" : "Leave it empty",
    edit: target ? "Pick another" : "Type a value",
    view: named.length ? [element("h3", "", `The record of ${target.label}`), recordTable(named)] : [],
    records: tablesByLabel(evidence, ([first]) => (first === own ? { first: cell.property, mark: shares } : {})),
  };
}

export function captionOf(value, target) {
  const caption = new Map(target?.captions).get(value);
  return caption ? element("span", "caption", ` ${caption}`) : null;
}

function valueOf(value, target, content = null) {
  if (value === null) return element("span", "caption", "no value");
  return element("span", "", content ?? longText(value), captionOf(value, target));
}

function oldBesideNew({ property, old, value, status }, target) {
  const [before, after] = value === null || target ? [null, null] : differences(old, value);
  const side = (name, ...children) => element("div", "", element("p", "soft", name), element("h2", "", ...children));
  const unknown = value === null && status !== "accepted" && element("span", "caption", "not known");
  const sides = [side(`${property} in the data`, valueOf(old, target, before)), side("Repaired", unknown || valueOf(value, target, after))];
  return [element("div", "sides", ...sides)];
}

// Both texts, with the part between their common start and end marked.
function differences(old, value) {
  const [a, b] = [[...old], [...value]];
  let [start, end] = [0, 0];
  const most = Math.min(a.length, b.length);
  while (start < most && a[start] === b[start]) start++;
  while (start + end < most && a.at(-1 - end) === b.at(-1 - end)) end++;
  const marked = (tag, letters) => {
    const part = (from, to) => letters.slice(from, to).join("");
    const middle = part(start, letters.length - end);
    return element("span", "text", part(0, start), middle && element(tag, "", middle), part(letters.length - end));
  };
  return [marked("del", a), marked("ins", b)];
}
