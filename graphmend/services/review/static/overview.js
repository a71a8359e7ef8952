// What was found of each kind, and the columns whose blanks need an answer.

import { href } from "./address.js";
import { $, button, element, link } from "./dom.js";
import { showHeader, staleWarning, tell } from "./header.js";
import { call, queue } from "./server.js";
import { columnName, count, KINDS, percent, STATUSES } from "./words.js";

export async function showOverview() {
  const found = await call("overview");
  showHeader(found);
  $("kinds").replaceChildren(...Object.keys(KINDS).map((kind) => card(kind, found.counts[kind], found.groups[kind])));
  $("unclear").hidden = found.unclear.length === 0;
  $("columns").replaceChildren(...found.unclear.map((column) => question(column, found.least)));
}

function card(kind, counts, groups) {
  const statuses = Object.keys(STATUSES).filter((status) => counts[status]);
  const numbers = statuses.map((status) =>
    link(status, href({ kind, status }), element("b", "", count(counts[status])), ` ${STATUSES[status].toLowerCase()}`),
  );
  const lines = groups.first.map((group) => {
    const name = link("", href({ kind, group: group.group }), `${count(group.size)} in ${columnName(group)}`);
    return element("li", "", name, element("p", "soft", group.title));
  });
  const more = groups.total - lines.length;
  return element(
    "section",
    "card",
    element("h2", "", KINDS[kind].title),
    element("p", "soft", KINDS[kind].about),
    element("p", "numbers", ...(numbers.length ? numbers : ["None are listed."])),
    lines.length > 0 && element("h3", "", "Start with"),
    element("ul", "", ...lines),
    more > 0 && link("soft", href({ kind }), `and ${count(more)} more ${more === 1 ? "group" : "groups"} of like changes`),
  );
}

function question(column, least) {
  const { label, property, blanks, sure, reason } = column;
  const error = element("p", "error");
  const answer = (areLost) => () =>
    queue(async () => {
      try {
        const result = await call("settle", { field: [label, property], are_lost: areLost });
        const option = `${areLost ? "--fill" : "--leave"} ${columnName(column)}`;
        tell(staleWarning(result) || `To say the same of the blanks of later runs, use ${option}.`);
        await showOverview();
      } catch (refused) {
        error.textContent = refused.message;
      }
    });
  const effect = sure ? `fill the ${count(sure)} that are ${percent(least)} sure` : "review them, as none is sure";
  const cells = link("", href({ kind: "holes", status: "all", table: label, column: property }), columnName(column));
  return element(
    "li",
    "",
    element("div", "", element("b", "", cells), ` · ${count(blanks)} ${blanks === 1 ? "blank" : "blanks"}`, element("p", "soft", reason), error),
    element("div", "buttons", button("yes", answer(true), `Yes: ${effect}`), button("no", answer(false), "No: leave them empty")),
  );
}
