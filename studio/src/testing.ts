/** The tests share these: the text of each example and scenario file, and seeded numbers. */
export const examples = Object.values(
  import.meta.glob<string>("../../canvases/*.json", {
    query: "?raw",
    import: "default",
    eager: true,
  }),
);

export function seeded(seed: number): (below: number) => number {
  let state = seed;
  return (below) => {
    state = (state * 48271) % 2147483647;
    return state % below;
  };
}
