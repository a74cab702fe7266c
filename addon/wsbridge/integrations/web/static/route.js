// The URL fragment: `#VIEW/ARGUMENT?token=TOKEN`.

/** Returns the lower-case view name and its decoded arguments. */
export function parseRoute() {
  const [name = "sources", ...viewArguments] = location.hash
    .slice(1)
    .split("/")
    .filter(Boolean)
    .map(decodeEscapes);
  return { name: name.toLowerCase(), viewArguments };
}

/** Remove the token from the URL and return it, or return "" if there is none. */
export function consumeUrlToken() {
  const url = new URL(location.href);
  let token = "";
  for (const component of ["search", "hash"]) {
    const match = url[component].match(/[#?&]token=(.*)/i);
    if (!match) continue;
    token = decodeEscapes(match[1]);
    url[component] = url[component].slice(0, match.index);
  }
  if (url.href !== location.href) {
    url.hash ||= "sources";
    history.replaceState(null, "", url);
  }
  return token;
}

/** Returns the source that `identifier` names unambiguously, by slug or by name, or undefined. */
export function findSource(sources, identifier) {
  const normalizeName = (text) => text.normalize("NFKC").trim().toLowerCase();
  const candidates = sources.filter(({ slug, name }) =>
    [slug, name].map(normalizeName).includes(normalizeName(identifier)),
  );
  if (candidates.length === 1) return candidates[0];
  return candidates.find(({ slug }) => slug === identifier);
}

/** Like decodeURIComponent, but keeps a % that starts no valid escape. */
export function decodeEscapes(text) {
  return text.replace(/(%[\da-f]{2})+/gi, (escapes) => {
    try {
      return decodeURIComponent(escapes);
    } catch {
      return escapes;
    }
  });
}
