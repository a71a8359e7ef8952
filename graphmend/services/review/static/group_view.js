// Duplicates: their records side by side, with what differs marked.

import { $, element } from "./dom.js";
import { recordTable } from "./records.js";
import { percent } from "./words.js";

const named = ({ name, reason }) => `${name}: ${reason}`;

export function groupView({ item, members }) {
  const isAnswer = item.fault === "pair";
  const differs = (value, first) => (value === null || first === null ? "" : value === first ? "same" : "differs");
  const head = (member) => {
    const name = members.some(({ label }) => label !== member.label) ? `${member.label} ${member.name}` : member.name;
    if (isAnswer || members.length < 3) return name;
    const box = Object.assign(element("input", ""), { type: "checkbox", checked: true, value: member.id });
    return element("label", "", box, ` ${name} · ${percent(member.confidence)}`);
  };
  const hint = members.length > 2 && !isAnswer ? "Untick a record that does not belong. " : "";
  const effect = item.status === "applied" ? "They are merged." : "The next run with --fix duplicates merges what you accept.";
  return {
    value: [element("h2", "", `${isAnswer ? "Your answer about" : "One thing in"} ${members.length} records${isAnswer ? "" : "?"}`)],
    accept: !isAnswer && (item.status !== "accepted" || members.length > 2) && "They are the same",
    reject: !isAnswer && (members.length > 2 ? "They all differ" : "They differ"),
    view: [recordTable(members, { mark: differs, head }), element("p", "soft", hint, !isAnswer && effect)],
    reason: members.length === 2 ? members[0].reason : members.filter(({ reason }) => reason).map(named).join("\n"),
  };
}

export function untickedMembers() {
  return [...$("view").querySelectorAll("input:not(:checked)")].map((box) => box.value);
}
