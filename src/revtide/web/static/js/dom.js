// The only way in which anything reaches the page. A string always becomes a text node, never markup.

/** h("a.pill.open", {href}, "text"). Null and false are skipped, as attributes and as children. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (value != null && value !== false) setAttribute(element, name, value);
  }
  element.append(...nodes(rest));
  return element;
}

/** A link that leaves the page. Anything but an https address gives null. */
export function outward(address, label) {
  const url = URL.canParse(address) ? new URL(address) : null;
  if (url?.protocol !== "https:") return null;
  const text = url.hostname === "github.com" ? "GitHub" : url.hostname;
  const name = label && `${label} on ${text}`;
  return h(
    "a.outward",
    { href: url.href, target: "_blank", rel: "noopener noreferrer", "aria-label": name },
    text,
  );
}

/** Make an element's children equal to these, in place, so that focus, selection and charts survive. */
export function patch(parent, ...children) {
  const wanted = nodes(children);
  wanted.forEach((node, index) => {
    const present = parent.childNodes[index];
    if (!present) parent.append(node);
    else if (present.nodeName !== node.nodeName) present.replaceWith(node);
    else update(present, node);
  });
  while (parent.childNodes.length > wanted.length) parent.lastChild.remove();
}

function update(present, node) {
  if (node.nodeType === Node.TEXT_NODE) {
    if (present.data !== node.data) present.data = node.data;
    return;
  }
  if (node.nodeName === "CANVAS") {
    present.plot = node.plot; // Its size and style belong to the chart.
    present.ariaLabel = node.ariaLabel;
    return;
  }
  for (const name of present.getAttributeNames()) {
    if (!node.hasAttribute(name)) present.removeAttribute(name);
  }
  for (const { name, value } of node.attributes) {
    if (present.getAttribute(name) !== value) setAttribute(present, name, value);
  }
  patch(present, ...node.childNodes);
}

function setAttribute(element, name, value) {
  if (name === "style")
    element.style.cssText = value; // The Content-Security-Policy forbids the attribute.
  else element.setAttribute(name, value === true ? "" : value);
}

function nodes(children) {
  return children
    .flat(Infinity)
    .filter((child) => child != null && child !== false && child !== "")
    .map((child) => (child instanceof Node ? child : document.createTextNode(child)));
}
