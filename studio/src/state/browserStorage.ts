/** Uses the browser's storage, which may be full or turned off. */

type Area = "localStorage" | "sessionStorage";

/** Returns the items whose names begin with the prefix, by the rest of their names. */
export function storedItems(prefix: string, area: Area = "localStorage"): Record<string, string> {
  try {
    const names = Object.keys(window[area]).filter((name) => name.startsWith(prefix));
    return Object.fromEntries(
      names.map((name) => [name.slice(prefix.length), window[area].getItem(name) ?? ""]),
    );
  } catch {
    return {};
  }
}

export function storedItem(name: string, area?: Area): string | undefined {
  return storedItems(name, area)[""];
}

/** Sets an item, or removes it if there is no value, and returns whether that worked. */
export function storeItem(name: string, value?: string, area: Area = "localStorage"): boolean {
  try {
    if (value === undefined) window[area].removeItem(name);
    else window[area].setItem(name, value);
    return true;
  } catch {
    return false;
  }
}
