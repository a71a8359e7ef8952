// A link: a drawing of the walk that speaks for it, from top to bottom, with the link itself dashed beside it.

import { element } from "./dom.js";
import { tablesByLabel } from "./records.js";

const BOX = { left: 1, width: 250, height: 32 };
const ROW_HEIGHT = 72;
const WIDTH = 400;
const LANE = BOX.left + BOX.width + 24;
const LETTERS = { node: 30, step: 26, link: 15 };

export function linkView({ cell, drawing, ends }) {
  const isDoubted = cell.doubt !== null;
  const [start, end] = [drawing.start, drawing.end].map((place) => nameOf(drawing.nodes[place]));
  const title = [start, element("span", "caption", ` → ${drawing.type} → `), end];
  return {
    value: [element("h2", "", ...title)],
    accept: !isDoubted && (cell.status === "applied" ? "Keep it" : "Add it"),
    reject: isDoubted ? "It is right" : "Do not add it",
    view: [draw(drawing), isDoubted && element("p", "soft", "graphmend removes no relationship. If it is wrong, remove it in your data.")],
    records: tablesByLabel(ends),
  };
}

const nameOf = ({ name, caption }) => caption || name;
const shortened = (text, letters) => (text.length > letters ? `…${text.slice(1 - letters)}` : text);
const top = (place) => 1 + place * ROW_HEIGHT;
const middle = (place) => top(place) + BOX.height / 2;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

function label(x, y, text, letters, className = "") {
  return shape("text", { x, y, class: className }, shortened(text, letters), shape("title", {}, text));
}

function draw({ nodes, start, end, type }) {
  const parts = nodes.flatMap((node, place) => [
    shape("rect", { x: BOX.left, y: top(place), width: BOX.width, height: BOX.height, rx: 16, class: [start, end].includes(place) ? "end" : "" }),
    label(BOX.left + 14, middle(place), nameOf(node), LETTERS.node),
    ...(node.step ? step(node.step, place) : []),
  ]);
  const right = BOX.left + BOX.width;
  // A link from a node to itself leaves above the middle, and comes back below it.
  const [from, to] = start === end ? [middle(start) - 8, middle(end) + 8] : [middle(start), middle(end)];
  parts.push(
    shape("path", { d: `M${right} ${from}H${LANE}V${to}H${right + 8}`, class: "proposed" }),
    shape("polygon", { points: `${right},${to} ${right + 9},${to - 5} ${right + 9},${to + 5}`, class: "proposed" }),
    label(LANE + 6, (from + to) / 2, type, LETTERS.link, "proposed"),
  );
  const height = top(nodes.length - 1) + BOX.height + 1;
  return shape("svg", { viewBox: `0 0 ${WIDTH} ${height}`, role: "img", "aria-label": "The path that speaks for the link" }, ...parts);
}

function step({ type, is_back: isBack }, place) {
  const [x, above, below] = [BOX.left + 30, top(place - 1) + BOX.height, top(place)];
  const [tip, base] = isBack ? [above, above + 9] : [below, below - 9];
  return [
    shape("path", { d: `M${x} ${above}V${below}` }),
    shape("polygon", { points: `${x},${tip} ${x - 5},${base} ${x + 5},${base}` }),
    label(x + 12, (above + below) / 2, type, LETTERS.step, "step"),
  ];
}
