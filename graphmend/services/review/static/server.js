// Talking to the server, one step at a time.

import { $ } from "./dom.js";

let pending = Promise.resolve();
let waiting = 0;

export async function call(name, body = null) {
  const request = { method: "POST", body: JSON.stringify(body) };
  const response = await fetch(`api/${name}${location.search}`, request).catch(() => {
    throw new Error("The server has stopped. Start graphmend review again.");
  });
  const answer = await response.json().catch(() => ({ error: `The server answered: ${response.statusText}.` }));
  if (!response.ok) throw Object.assign(new Error(answer.error), { mayInsist: answer.may_insist });
  return answer;
}

// Steps run in turn, so that each of two quick keys acts on the change that the one before it left selected.
export function queue(step) {
  document.body.ariaBusy = ++waiting > 0;
  pending = pending
    .then(() => ($("page-error").textContent = ""))
    .then(step)
    .catch((error) => ($("page-error").textContent = error.message))
    .finally(() => (document.body.ariaBusy = --waiting > 0));
}
