// DOM construction. Strings become text nodes and are never parsed as HTML.

/** `createElement("p.note", { title, onclick }, child, "text")`. Skips false and null. */
export function createElement(selector, ...content) {
  const [tag, ...classes] = selector.split(".");
  const node = document.createElement(tag || "div");
  if (classes.length) node.className = classes.join(" ");
  const attributes = content[0]?.constructor === Object ? content.shift() : {};
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) node.addEventListener(name.slice(2), value);
    else if (name === "style") Object.assign(node.style, value);
    else if (isPresent(value)) node.setAttribute(name, value === true ? "" : value);
  }
  return setChildren(node, ...content);
}

export function setChildren(node, ...content) {
  node.replaceChildren(...content.flat().filter(isPresent));
  return node;
}

/** Skip unchanged text, which preserves the selection and avoids screen reader announcements. */
export function setText(node, text) {
  if (node.textContent !== text) node.textContent = text;
}

/** Reconcile `parent`'s children with `items`, reusing the nodes whose key is unchanged. */
export function renderList(parent, items, renderItem, getKey = (item) => item.id) {
  const itemsByKey = new Map(items.map((item) => [String(getKey(item)), item]));
  const nodesByKey = new Map([...parent.children].map((node) => [node.dataset.key, node]));
  for (const [key, node] of nodesByKey) if (!itemsByKey.has(key)) node.remove();
  let nextNode = parent.firstElementChild;
  for (const [key, item] of itemsByKey) {
    const node = nodesByKey.get(key) ?? renderItem(item);
    if (node === nextNode) {
      nextNode = nextNode.nextElementSibling;
    } else {
      node.dataset.key = key;
      parent.insertBefore(node, nextNode);
    }
  }
}

const isPresent = (value) => value !== false && value != null;
