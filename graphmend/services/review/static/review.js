// The review page. Text from the store only ever enters the document as text nodes.

const $ = (id) => document.getElementById(id);
const count = (number) => number.toLocaleString("en");
// Rounded down, so that a cell passes a threshold that is typed as it is shown.
const percent = (share) => `${Math.floor(share * 1000 + 1e-6) / 10}%`;
const DONE = { accept: "Accepted", reject: "Rejected", reopen: "Took back" };

let choices;
let page = { total: 0, start: 0, cells: [] };
let position = 0;
let shown = null;
let pending = Promise.resolve();

function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children);
  return made;
}

function tell(text, isError = false) {
  $("message").textContent = text;
  $("message").classList.toggle("error", isError);
}

async function call(name, body = null) {
  const response = await fetch(`api/${name}${location.search}`, { method: "POST", body: JSON.stringify(body) }).catch(() => {
    throw new Error("The server has stopped. Start graphmend review again.");
  });
  const answer = await response.json().catch(() => ({ error: `The server answered: ${response.statusText}.` }));
  if (!response.ok) throw new Error(answer.error);
  return answer;
}

// Steps run in turn, so that each of two quick keys acts on the cell that the one before it left selected.
function queue(step) {
  pending = pending.then(step).catch((error) => tell(error.message, true));
}

function filter() {
  if (!$("least").validity.valid) throw new Error("Confidence is a percentage, from 0 to 100.");
  return {
    ...($("status").value === "flagged" ? { flag: "row_changed" } : { status: $("status").value || null }),
    kind: $("kind").value,
    field: choices.fields[$("field").value] ?? null,
    rule: choices.rules[$("rule").value]?.[0] ?? null,
    least: $("least").value === "" ? null : Number(($("least").value / 100).toFixed(8)),
  };
}

async function load(wanted) {
  page = await call("page", { cells: filter(), offset: Math.max(wanted, 0) });
  const { suggested, accepted, rejected } = page.counts;
  const end = page.start + page.cells.length;
  $("counts").textContent = `${count(suggested)} open · ${count(accepted)} accepted · ${count(rejected)} rejected`;
  $("place").textContent = page.total ? `${count(page.start + 1)}–${count(end)} of ${count(page.total)}` : "0 of 0";
  $("earlier").disabled = page.start === 0;
  $("later").disabled = end === page.total;
  $("undo").disabled = accepted + rejected === 0;
  const status = $("status").value;
  for (const id of ["accept-all", "reject-all"]) $(id).hidden = status !== "suggested";
  $("reopen-all").hidden = status === "suggested" || status === "";
  for (const id of ["accept-all", "reject-all", "reopen-all"]) $(id).disabled = page.total === 0;
  $("cells").replaceChildren(...page.cells.map(listItem));
  await select(Math.max(0, Math.min(wanted, page.total - 1)));
}

function oldBesideNew({ old, value }) {
  if (old === null) return [value ?? ""];
  return old === value ? [value, element("span", "soft", " without its spaces")] : [element("del", "soft", old), ` ${value ?? ""}`];
}

function listItem(cell, index) {
  const sureness = cell.blank === "unclear" || cell.confidence === null ? "unclear" : percent(cell.confidence);
  const item = element(
    "li",
    cell.status,
    element("span", "", `${cell.label}.${cell.property} `, element("span", "soft", cell.name)),
    element("b", "", ...oldBesideNew(cell)),
    element("span", "number soft", cell.status === "suggested" ? sureness : cell.flag ? "flagged" : cell.status),
  );
  item.role = "option";
  item.onclick = () => queue(() => select(page.start + index));
  return item;
}

async function move(step) {
  const wanted = Math.max(0, Math.min(position + step, page.total - 1));
  await (page.cells[wanted - page.start] ? select(wanted) : load(wanted));
}

async function select(wanted) {
  position = wanted;
  shown = null;
  const index = position - page.start;
  [...$("cells").children].forEach((item, place) => (item.ariaSelected = place === index));
  $("cells").children[index]?.scrollIntoView({ block: "nearest" });
  if (page.total) showDetail(await call("detail", page.cells[index].id));
  $("detail").hidden = !shown;
  $("empty").hidden = Boolean(shown);
}

function showDetail({ cell, record, donors, neighbours }) {
  shown = cell;
  $("detail").dataset.status = cell.status;
  $("editor").hidden = true;
  $("where").textContent = `${record.label} ${record.name}`;
  $("value").replaceChildren(`${cell.property} = `, ...oldBesideNew(cell));
  $("facts").textContent = [
    cell.status,
    cell.doubt !== null && `${percent(cell.doubt)} likely to be wrong`,
    cell.confidence !== null && `${percent(cell.confidence)} sure${cell.blank === "unclear" ? ", if the blank has a value" : ""}`,
    cell.low !== null && `90% interval ${cell.low} to ${cell.high}`,
    cell.method && `by ${cell.method}`,
  ].filter(Boolean).join(" · ");
  $("confirm").hidden = !cell.flag;
  $("reason").textContent = cell.reason;
  $("cited").textContent = cell.rule;
  const others = (cell.alternatives ?? []).map((value, index) => {
    const button = element("button", "", value, " ", element("kbd", "", index + 1));
    button.onclick = () => queue(() => acceptAlternative(index));
    return button;
  });
  $("alternatives").replaceChildren(...(others.length ? [element("span", "soft", "Or accept"), ...others] : []));
  const own = { ...record, link: "this record", isOwn: true };
  const given = donors.map((donor) => ({ ...donor, link: "donor" }));
  const tables = Map.groupBy([own, ...given, ...neighbours], (row) => row.label);
  $("records").replaceChildren(...[...tables].flatMap(([label, rows]) => recordTable(label, rows, cell)));
}

// Rows of one table side by side, with the cell's property first, and what they share with its record marked.
function recordTable(label, rows, cell) {
  const isOwn = rows[0].isOwn;
  const records = rows.map((row) => new Map(row.values));
  const lines = [...new Set(records.flatMap((record) => [...record.keys()]))].map((name) => {
    const first = records[0].get(name);
    const values = records.map((record, index) => {
      const value = record.get(name) ?? null;
      return element("td", isOwn && index && value !== null && value === first ? "same" : "", value ?? "");
    });
    return element("tr", isOwn && name === cell.property ? "target" : "", element("th", "", name), ...values);
  });
  lines.sort((a, b) => b.className.length - a.className.length);
  const heads = rows.map((row) => element("th", "", row.link, element("br", ""), row.name));
  const table = element("table", "", element("tr", "", element("th", ""), ...heads), ...lines);
  return [element("h3", "", label), element("div", "scrolls", table)];
}

async function report(verb, { changed, stale }, next = position) {
  const refused = stale ? ` ${count(stale)} had been changed by someone else, and stay as they are.` : "";
  tell(`${verb} ${count(changed)}.${refused}`, stale > 0);
  await load(next);
}

async function decide(action, value = null) {
  const confirms = action === "accept" && value === null && shown?.flag;
  if (!confirms && (!shown || (shown.status === "suggested") === (action === "reopen"))) return;
  const result = await call("decide", { action, cells: { id: shown.id }, value });
  // Under a filter by status, the cell leaves the list and the next takes its place.
  await report(DONE[action], result, position + ($("status").value || action === "reopen" ? 0 : 1));
}

async function acceptAlternative(index) {
  if (shown?.alternatives?.[index] !== undefined) await decide("accept", shown.alternatives[index]);
}

async function decideAll(action) {
  const button = $(`${action}-all`);
  if (button.hidden || button.disabled) return;
  if (!confirm(`${button.firstChild.data.trim()}: the ${count(page.total)} that pass the filters?`)) return;
  tell("Writing…");
  const result = await call("decide", { action, cells: filter() }).catch(async (error) => {
    await load(0); // a constraint may have refused only some
    throw error;
  });
  await report(DONE[action], result, 0);
}

function edit() {
  if (shown?.status !== "suggested") return;
  $("editor").hidden = false;
  $("own").value = shown.value;
  $("own").focus();
  $("own").select();
}

const ACTIONS = [
  { button: "accept", keys: ["a"], run: () => decide("accept") },
  { button: "confirm", keys: [], run: () => decide("accept") },
  { button: "reject", keys: ["r"], run: () => decide("reject") },
  { button: "reopen", keys: ["t"], run: () => decide("reopen") },
  { button: "edit", keys: ["e"], run: edit },
  { button: "accept-all", keys: ["A"], run: () => decideAll("accept") },
  { button: "reject-all", keys: ["R"], run: () => decideAll("reject") },
  { button: "reopen-all", keys: ["T"], run: () => decideAll("reopen") },
  { button: "undo", keys: ["u"], run: async () => report(DONE.reopen, await call("undo")) },
  { button: "earlier", keys: ["["], run: () => load(page.start - 1) },
  { button: "later", keys: ["]"], run: () => load(page.start + page.cells.length) },
  { keys: ["j", "ArrowDown"], run: () => move(1), repeats: true },
  { keys: ["k", "ArrowUp"], run: () => move(-1), repeats: true },
  { keys: ["/"], run: () => $("least").focus() },
  ...[0, 1, 2].map((index) => ({ keys: [String(index + 1)], run: () => acceptAlternative(index) })),
];

for (const { button, run } of ACTIONS) if (button) $(button).onclick = () => queue(run);

let isEditAsked = false;
document.onkeydown = (event) => {
  if (event.target.matches("input, select")) {
    if (event.key === "Escape") $("editor").hidden = true;
    if (event.key === "Escape" || (event.key === "Enter" && event.target.id === "least")) event.target.blur();
    return;
  }
  const action = ACTIONS.find(({ keys }) => keys.includes(event.key));
  if (!action || event.ctrlKey || event.metaKey || event.altKey) return;
  event.preventDefault();
  // Neither a held key, nor text that is typed before the editor has opened, may decide on cells unseen.
  if ((event.repeat && !action.repeats) || isEditAsked) return;
  isEditAsked = action.run === edit;
  queue(action.run);
  if (isEditAsked) queue(() => (isEditAsked = false));
};

$("editor").onsubmit = (event) => {
  event.preventDefault();
  const [cell, value] = [shown, $("own").value];
  queue(async () => {
    if (shown !== cell) return;
    await decide("accept", value);
    $("own").blur();
  });
};

$("filters").onchange = (event) => {
  if (event.target.matches("select")) event.target.blur(); // or the next key would pick another option
  queue(() => load(0));
};

queue(async () => {
  choices = await call("choices");
  $("kind").value = choices.kinds[0] ?? "holes";
  $("kind").parentElement.hidden = choices.kinds.length < 2;
  $("field").append(...choices.fields.map((field, index) => new Option(field.join("."), index)));
  $("rule").append(...choices.rules.map(([, words], index) => new Option(words, index)));
  await load(0);
});
