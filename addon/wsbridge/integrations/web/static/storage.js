// localStorage, with an in-memory fallback for browsers that block it or whose quota is full.

const unsavedValues = new Map();

/** Returns "" if `key` has no value. */
export function loadValue(key) {
  try {
    return unsavedValues.get(key) ?? localStorage.getItem(key) ?? "";
  } catch {
    return "";
  }
}

/** An empty `value` removes `key`. */
export function saveValue(key, value) {
  try {
    if (value === "") localStorage.removeItem(key);
    else localStorage.setItem(key, value);
    unsavedValues.delete(key);
  } catch {
    unsavedValues.set(key, value);
  }
}
