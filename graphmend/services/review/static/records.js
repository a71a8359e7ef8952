// Records side by side.

import { element } from "./dom.js";

// Longer texts are folded, and open with a click.
const UNFOLDED_LENGTH = 160;

export function longText(text) {
  if (text.length <= UNFOLDED_LENGTH) return element("span", "text", text);
  const summary = element("summary", "", `${text.slice(0, UNFOLDED_LENGTH)}…`);
  return element("details", "long", summary, element("span", "text", text));
}

// `mark` gives a cell's class from its value and the first record's. The property `first` goes on top.
export function recordTable(records, { mark = () => "", first = null, head = () => null } = {}) {
  const values = records.map((record) => new Map(record.values));
  const names = [...new Set(values.flatMap((record) => [...record.keys()]))];
  names.sort((a, b) => (b === first) - (a === first));
  const lines = names.map((name) => {
    const row = values.map((record) => record.get(name) ?? null);
    if (name !== first && row.every((value) => value === null)) return null;
    const cells = row.map((value, index) => element("td", index ? mark(value, row[0]) : "", longText(value ?? "")));
    return element("tr", name === first ? "target" : "", element("th", "", name), ...cells);
  });
  const heads = records.map((record) => element("th", "", head(record) ?? record.name, element("div", "soft", record.link)));
  const table = element("table", "records", element("tr", "", element("td", ""), ...heads), ...lines);
  return Object.assign(element("div", "scrolls", table), { tabIndex: 0 });
}

export function tablesByLabel(records, options = () => ({})) {
  const tables = [...Map.groupBy(records, (record) => record.label)];
  return tables.flatMap(([label, rows]) => [element("h3", "", label), recordTable(rows, options(rows))]);
}
