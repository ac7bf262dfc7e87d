// Building and updating elements. Text only ever becomes text nodes, never markup.

function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined && value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  element.append(...children.flat(Infinity).filter((child) => child || child === 0));
  return element;
}

const withClass = (attributes) => (typeof attributes === "string" ? { class: attributes || undefined } : attributes);

// h makes an element. A string in place of the attributes is its class; false, null and "" are no child.
export const h = (tag, attributes = {}, ...children) => fill(document.createElement(tag), withClass(attributes), children);

export const svg = (tag, attributes = {}, ...children) =>
  fill(document.createElementNS("http://www.w3.org/2000/svg", tag), withClass(attributes), children);

// patch gives an element the children of another, and touches only what differs, so that the focus, the selection, the
// scrolling and what the reader has opened all outlast a refresh.
export function patch(shown, wanted) {
  const children = [...wanted.childNodes];
  children.forEach((child, i) => {
    const old = shown.childNodes[i];
    if (!old) return shown.append(child);
    if (old.nodeName !== child.nodeName || old.id !== child.id) return old.replaceWith(child);
    if (child.nodeType === Node.TEXT_NODE) {
      if (old.data !== child.data) old.data = child.data;
      return;
    }
    for (const name of new Set([...old.getAttributeNames(), ...child.getAttributeNames()])) {
      const value = child.getAttribute(name);
      if (name === "open" || value === old.getAttribute(name)) continue;
      if (value === null) old.removeAttribute(name);
      else old.setAttribute(name, value);
    }
    patch(old, child);
  });
  while (shown.childNodes.length > children.length) shown.lastChild.remove();
}
