// The only way in which anything reaches the page. A string always becomes a text node, never markup.

const HANDLERS = ["onclick", "onchange", "onsubmit"];

/** h("a.pill.open", {href}, "text"). Null and false are skipped, as attributes and as children. */
export function h(selector, ...rest) {
  const [tag, ...classes] = selector.split(".");
  const element = document.createElement(tag);
  if (classes.length) element.className = classes.join(" ");
  const attributes = rest[0]?.constructor === Object ? rest.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (HANDLERS.includes(name)) element[name] = value;
    else if (value != null && value !== false) setAttribute(element, name, value);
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

/**
 * Make an element's children equal to these, in place, so that focus, selection, scrolling and charts survive.
 * An element with an id or a data-key stays with that key wherever it moves. Others pair up by tag and class.
 */
export function patch(parent, ...children) {
  const [focused, selection] = [document.activeElement, getSelection()];
  const { anchorNode, anchorOffset, focusNode, focusOffset, isCollapsed } = selection;
  const heirs = parent.contains(focused) ? heirsOf(focused, parent) : [];
  reconcile(parent, nodes(children));
  // A node that is moved loses both, so they are put back.
  if (heirs.length && focused !== document.activeElement) focusWithin(heirs.find((heir) => heir.isConnected));
  const holds = (node, offset) => node.isConnected && offset <= (node.length ?? node.childNodes.length);
  const hasMoved = selection.anchorNode !== anchorNode || selection.focusNode !== focusNode;
  if (!isCollapsed && hasMoved && holds(anchorNode, anchorOffset) && holds(focusNode, focusOffset))
    selection.setBaseAndExtent(anchorNode, anchorOffset, focusNode, focusOffset);
}

/** Where the focus goes if its element leaves: to the row after, the row before, or what held them. */
function heirsOf(element, root) {
  if (element === root) return [root];
  const rows = element.matches("tr, li") ? [element.nextElementSibling, element.previousElementSibling] : [];
  return [element, ...rows.filter(Boolean), ...heirsOf(element.parentElement, root)];
}

/** The element if it can take the focus, or else the first thing in it or near it that can. */
export function focusWithin(element) {
  const focusable = "a[href], button, input, select, [tabindex]";
  const found = element.matches(focusable) ? element : element.querySelector(focusable);
  if (found) found.focus({ preventScroll: true });
  else if (element.parentElement) focusWithin(element.parentElement);
}

function reconcile(parent, children) {
  const present = Map.groupBy(parent.childNodes, identity);
  const wanted = children.map((node) => {
    const kept = present.get(identity(node))?.shift();
    if (kept) update(kept, node);
    return kept ?? node;
  });
  for (const node of [...present.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of wanted) {
    if (node === next) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

const identity = (node) => `${node.nodeName} ${node.classList?.[0]} ${node.id || node.dataset?.key}`;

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
  for (const name of HANDLERS) present[name] = node[name];
  reconcile(present, [...node.childNodes]);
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
