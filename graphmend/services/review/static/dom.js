// Building the document. Text from the store only ever enters it as text nodes.

export const $ = (id) => document.getElementById(id);

export function element(tag, className, ...children) {
  const made = Object.assign(document.createElement(tag), { className });
  made.append(...children.filter((child) => child !== null && child !== undefined && child !== false));
  return made;
}

export function link(className, href, ...children) {
  return Object.assign(element("a", className, ...children), { href });
}

// The second click of a double click would land on whatever has taken the first one's place.
export function onClick(target, handler) {
  target.onclick = (event) => event.detail > 1 || handler(event);
  return target;
}

export function button(className, handler, ...children) {
  return onClick(element("button", className, ...children), handler);
}
