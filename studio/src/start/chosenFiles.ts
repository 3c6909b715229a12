/** Reads the files that the user has chosen or dropped, to send them to the server. */

/** A chosen file has its path, which begins with its folder if a whole folder was chosen. */
type ChosenFile = [path: string, file: File];

const MAX_FILES = 500;
const MAX_MEGABYTES = 25;

/** Hidden files may hold secrets, and these folders hold no source of the project's own. */
const isLeftOut = (name: string) =>
  name.startsWith(".") || ["__pycache__", "node_modules", "venv"].includes(name);

export function filesFromInput(list: FileList | null): ChosenFile[] {
  const chosen = [...(list ?? [])].map(
    (file): ChosenFile => [file.webkitRelativePath || file.name, file],
  );
  return chosen.filter(([path]) => !path.split("/").some(isLeftOut));
}

export async function filesFromDrop({ items, files }: DataTransfer): Promise<ChosenFile[]> {
  // The browser empties the transfer as soon as the event is over.
  const entries = [...items].flatMap((item) => item.webkitGetAsEntry() ?? []);
  if (!entries.some((entry) => entry.isDirectory)) return filesFromInput(files);
  const found: ChosenFile[] = [];
  for (const entry of entries) {
    if (found.length > MAX_FILES) break;
    if (isLeftOut(entry.name)) continue;
    if (entry.isDirectory) entries.push(...(await entriesIn(entry as FileSystemDirectoryEntry)));
    else found.push([entry.fullPath.slice(1), await fileOf(entry as FileSystemFileEntry)]);
  }
  return found;
}

function fileOf(entry: FileSystemFileEntry): Promise<File> {
  return new Promise((resolve, reject) => entry.file(resolve, reject));
}

/** A reader gives a folder's entries a batch at a time. */
async function entriesIn(folder: FileSystemDirectoryEntry): Promise<FileSystemEntry[]> {
  const reader = folder.createReader();
  const entries: FileSystemEntry[] = [];
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>((resolve, reject) =>
      reader.readEntries(resolve, reject),
    );
    if (!batch.length) return entries;
    entries.push(...batch);
  }
}

/** Returns the content of each file in Base64, by its path. */
export async function encoded(chosen: ChosenFile[]): Promise<Record<string, string>> {
  const bytes = chosen.reduce((sum, [, file]) => sum + file.size, 0);
  if (chosen.length > MAX_FILES || bytes > MAX_MEGABYTES * 2 ** 20) {
    throw new Error(
      `That is over ${MAX_FILES} files or ${MAX_MEGABYTES} MB. Choose only the workflow's own.`,
    );
  }
  const contents = chosen.map(async ([path, file]) => [path, await asBase64(file)]);
  return Object.fromEntries(await Promise.all(contents));
}

function asBase64(file: File): Promise<string> {
  return new Promise((resolve, reject) => {
    const reader = new FileReader();
    reader.onload = () => resolve((reader.result as string).split(",")[1] ?? "");
    reader.onerror = () => reject(new Error(`${file.name} cannot be read.`));
    reader.readAsDataURL(file);
  });
}
