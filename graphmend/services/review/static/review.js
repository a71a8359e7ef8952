// The review page: which view is on show, and what each button and key does.

import { current } from "./address.js";
import { accept, acceptAlternative, cancelEdit, decide, decideMany, edit, forShown } from "./deciding.js";
import { shown } from "./detail.js";
import { $, onClick } from "./dom.js";
import { watchFilters } from "./filters.js";
import { staleWarning, steps, tell } from "./header.js";
import { load, move, turn } from "./list.js";
import { showOverview } from "./overview.js";
import { call, queue } from "./server.js";

async function show(...place) {
  $("confirm").close(); // its question was about the filters as they were
  const isOverview = !current().kind;
  $("overview").hidden = !isOverview;
  $("work").hidden = isOverview;
  await (isOverview ? showOverview() : load(...place));
}

async function travel(direction, verb) {
  const step = steps[direction];
  if (!step) return;
  try {
    tell(staleWarning(await call(direction)) || `${verb}: ${step.title}.`);
  } finally {
    await show(undefined, step.item);
  }
}

async function writeFiles() {
  tell("");
  const { files } = await call("write");
  tell(`Wrote ${files.length} files to ${$("write").dataset.folder}.`);
}

const all = (action) => () => $(`${action}-all`).hidden || decideMany(action);
const alike = (action) => () => decideMany(action, { group: shown.item.group, status: "suggested" });

// `anywhere`: on the overview too. `repeats`: while its key is held. `opens`: an editor or a question.
const ACTIONS = [
  { button: "accept", keys: ["a"], run: () => accept(), isOfShown: true },
  { button: "insist", keys: [], run: () => accept(true), isOfShown: true },
  { button: "reject", keys: ["r"], run: () => decide("reject"), isOfShown: true },
  { button: "reopen", keys: ["t"], run: () => decide("reopen"), isOfShown: true },
  { button: "edit", keys: ["e"], run: edit, isOfShown: true, opens: true },
  { button: "accept-like", keys: [], run: alike("accept"), isOfShown: true },
  { button: "reject-like", keys: [], run: alike("reject"), isOfShown: true },
  { button: "accept-all", keys: ["A"], run: all("accept"), opens: true },
  { button: "reject-all", keys: ["R"], run: all("reject"), opens: true },
  { button: "reopen-all", keys: ["T"], run: all("reopen"), opens: true },
  { button: "undo", keys: ["u"], run: () => travel("undo", "Undid"), anywhere: true },
  { button: "redo", keys: ["y"], run: () => travel("redo", "Redid"), anywhere: true },
  { button: "write", keys: [], run: writeFiles },
  { button: "earlier", keys: ["["], run: () => turn(-1), repeats: true },
  { button: "later", keys: ["]"], run: () => turn(1), repeats: true },
  { button: "skip", keys: ["j", "ArrowDown"], run: () => move(1), repeats: true },
  { keys: ["k", "ArrowUp"], run: () => move(-1), repeats: true },
  ...[0, 1, 2].map((index) => ({ keys: [String(index + 1)], run: () => acceptAlternative(index) })),
];

for (const { button, run, isOfShown, repeats } of ACTIONS.filter(({ button }) => $(button))) {
  const handler = () => (isOfShown ? forShown(run) : queue(run));
  if (repeats) $(button).onclick = handler;
  else onClick($(button), handler);
}
onClick($("alternatives"), ({ target }) => forShown(() => acceptAlternative(target.closest("button")?.dataset.index)));

function keyInField(event) {
  if (event.target.id === "own" && event.key === "Enter" && !event.shiftKey && !event.isComposing) {
    event.preventDefault();
    if (!event.repeat) forShown(accept);
  } else if (event.key === "Escape" || (event.key === "Enter" && event.target.matches("input"))) {
    event.target.blur();
    if (event.target.id === "own") cancelEdit();
  }
}

// What is typed before an editor or a question has opened is meant for that, and must decide nothing.
let isOpening = false;

document.onkeydown = (event) => {
  if (event.repeat && event.key === "Enter") event.preventDefault(); // or it would press a button again and again
  if (event.target.matches("input:not([type=checkbox]), select, textarea")) return keyInField(event);
  if ($("confirm").open || event.ctrlKey || event.metaKey || event.altKey) return;
  const action = ACTIONS.find(({ keys, anywhere }) => keys.includes(event.key) && (anywhere || current().kind));
  if (event.key === "/" && current().kind) $("least").focus();
  else if (!action) return;
  event.preventDefault();
  if (!action || isOpening || (event.repeat && !action.repeats)) return;
  isOpening = Boolean(action.opens);
  queue(async () => {
    try {
      await action.run();
    } finally {
      if (action.opens) isOpening = false;
    }
  });
};

watchFilters(() => queue(() => load(0)));
onpopstate = () => queue(() => show(0));
queue(() => show(0));
