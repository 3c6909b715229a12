/** Reads the paths by which a canvas names its other files. */

/** Returns a relative path without its empty, `.` and needless `..` steps. */
export function normalPath(written: string): string {
  const steps: string[] = [];
  for (const step of written.trim().split(/[/\\]/)) {
    if (step === "" || step === ".") continue;
    if (step === ".." && steps.length && steps.at(-1) !== "..") steps.pop();
    else steps.push(step);
  }
  return steps.join("/");
}

/** Returns the path under which the server knows a prompt file, if that path is relative. */
export function promptPath(written: string): string | undefined {
  return /^([/\\~]|\w:|$)/.test(written.trim()) ? undefined : normalPath(written);
}

export const isJinjaFile = (path: string) => /\.(j2|jinja)$/i.test(path.trim());
