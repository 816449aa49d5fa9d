// What the browser keeps for the reader. Where it refuses to, things last for as long as the page is open.

const PREFIX = "revtide.v1.";
const unstored = new Map();

export function kept(name) {
  try {
    return unstored.get(name) ?? localStorage.getItem(PREFIX + name);
  } catch {
    return null;
  }
}

export function keep(name, text) {
  try {
    localStorage.setItem(PREFIX + name, text);
  } catch {
    unstored.set(name, text);
  }
}

/** Calls back when another tab changes something whose name starts so. */
export function onKept(name, callback) {
  addEventListener("storage", ({ key }) => key?.startsWith(PREFIX + name) && callback());
}
