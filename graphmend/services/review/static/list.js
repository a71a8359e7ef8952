// The list of changes, a page at a time, and which of them is selected.

import { asFilter, current } from "./address.js";
import { showDetail } from "./detail.js";
import { $, element } from "./dom.js";
import { showFilters } from "./filters.js";
import { showHeader } from "./header.js";
import { call, queue } from "./server.js";
import { columnName, count, summary, sureness } from "./words.js";

let page = { total: 0, start: 0, position: 0, cells: [] };

// `at` is an item to go to, if the filters let it pass.
export async function load(offset = page.position, at = null) {
  page = await call("page", { cells: asFilter(), offset: Math.max(offset, 0), at });
  showHeader(page);
  showFilters(page);
  const end = page.start + page.cells.length;
  $("place").textContent = page.total ? `${count(page.start + 1)}–${count(end)} of ${count(page.total)}` : "0 of 0";
  $("earlier").disabled = page.start === 0;
  $("later").disabled = end === page.total;
  $("cells").replaceChildren(...page.cells.flatMap((item, index) => [...heading(item, index), line(item, index)]));
  await select(page.position);
}

// Under a filter by status a decided change leaves the list, and the next takes its place.
export async function loadNext(decided) {
  await load();
  if (page.cells[page.position - page.start]?.id === decided && current().status === "all") await move(1);
}

export async function move(step) {
  const wanted = Math.max(0, Math.min(page.position + step, page.total - 1));
  await (page.cells[wanted - page.start] ? select(wanted) : load(wanted));
}

export function turn(pages) {
  return load(pages < 0 ? page.start - 1 : page.start + page.cells.length);
}

const groupOf = (item) => page.groups.first.find(({ group }) => group === item.group);

function heading(item, index) {
  if (index && page.cells[index - 1].group === item.group) return [];
  const like = groupOf(item);
  const made = element("div", "like", element("b", "", columnName(item)), like && ` · ${count(like.size)} · ${like.title}`);
  made.role = "presentation";
  return [made];
}

function line(item, index) {
  const made = element("div", item.status, ...summary(item), element("span", "number tone", sureness(item)));
  return Object.assign(made, { role: "option", id: `line-${index}`, onclick: () => queue(() => select(page.start + index)) });
}

async function select(position) {
  page.position = position;
  const index = position - page.start;
  const item = page.cells[index];
  $("cells").querySelectorAll("[role=option]").forEach((option, place) => (option.ariaSelected = place === index));
  $("cells").setAttribute("aria-activedescendant", item ? `line-${index}` : "");
  keepInView($(`line-${index}`));
  showDetail(item && (await call("detail", item.id)), item && groupOf(item));
  $("empty").hidden = Boolean(item);
}

// Only the list scrolls. On a phone `scrollIntoView` would move the buttons from under the finger.
function keepInView(option) {
  if (!option) return;
  const list = $("cells");
  const top = option.previousElementSibling?.matches(".like") ? option.previousElementSibling.offsetTop : option.offsetTop;
  list.scrollTop = Math.max(Math.min(list.scrollTop, top), option.offsetTop + option.offsetHeight - list.clientHeight);
}
