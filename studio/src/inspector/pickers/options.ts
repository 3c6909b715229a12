/** Makes the options of each kind of picker. They are made only while its list is open. */
import { AGENT_TOOL_PREFIX } from "../../model/edges";
import { titleOf } from "../../model/schema";
import { useEditor } from "../../state/editor";
import { asText, get, isEmpty, type Path, textAt, textsAt } from "../../text/fields";
import { isObject, namesIn } from "../../text/json";
import { valueAt } from "../fieldValues";
import type { Option } from "./ComboBox";
import { type CatalogState, listingOf } from "./catalogs";
import type { Catalogs, Parameter } from "./catalogTypes";

export interface Choice extends Option {
  /** A model's provider is set along with it. */
  provider?: string;
  /** If it is given arguments, these are its parameters. */
  parameters?: Parameter[];
}

interface Place {
  /** This is the path of the object that has the field. */
  holder: Path;
  role: string;
  catalogs: CatalogState;
}

interface Kind {
  catalog?: keyof Catalogs;
  options: (place: Place) => Choice[];
  /** This is said when there is nothing to offer. */
  whenNone: string;
}

const currentCanvas = () => useEditor.getState().graph.canvas;

export function namesAt(path: Path): string[] {
  const object = valueAt(path);
  return isObject(object) ? namesIn(object) : [];
}

function models({ holder, catalogs }: Place): Choice[] {
  const current = asText(valueAt([...holder, "provider"]));
  const hasOwnServer = !isEmpty(valueAt([...holder, "baseUrl"]));
  const embeds = holder.at(-1) === "embedding";
  const providers = catalogs.models?.providers ?? [];
  return providers
    .toSorted((a, b) => Number(b.name === current) - Number(a.name === current))
    .flatMap(({ name: provider, models }) =>
      models
        .filter((model) => model.embeds === embeds)
        .map(({ name, note }) => ({
          value: name,
          note,
          group: provider,
          provider,
          isDeliberate: provider !== current && (current !== "" || hasOwnServer),
        })),
    );
}

function python({ role, catalogs }: Place): Choice[] {
  const definitions = catalogs.python?.definitions ?? [];
  return definitions
    .filter(({ roles }) => roles.includes(role))
    .map(({ ref, signature, summary, parameters, takesState }) => ({
      value: ref,
      title: signature,
      shortName: ref.split(":").at(-1),
      note: summary,
      group: ref.slice(0, ref.lastIndexOf(":")),
      parameters: takesState ? undefined : parameters,
    }));
}

function toolsOf(server: string, catalogs: CatalogState): Choice[] {
  const tools = listingOf(server, catalogs)?.tools ?? [];
  return tools.map(({ name, summary, parameters }) => ({ value: name, note: summary, parameters }));
}

function knowledge(): Choice[] {
  return namesAt(["knowledge"]).map((key) => ({
    value: key,
    note: asText(valueAt(["knowledge", { key }, "description"])),
  }));
}

function prefixed(prefix: string, group: string, choices: Choice[]): Choice[] {
  return choices.map((choice) => ({
    title: choice.value,
    ...choice,
    value: prefix + choice.value,
    group,
  }));
}

function tools(place: Place): Choice[] {
  const { holder, catalogs } = place;
  const nodes = currentCanvas()
    .nodes.filter(({ index, id, key }) => index !== holder[1] && id === key)
    .map(({ id, label, type, config }) => ({
      value: id,
      title: label,
      note: textAt(config, "description") || titleOf(type),
    }));
  const servers = namesAt(["mcpServers"]).flatMap((name) => {
    const group = `MCP server ${name}`;
    const all = { value: `mcp:${name}`, title: `All tools of ${name}`, group };
    return [all, ...prefixed(`mcp:${name}/`, group, toolsOf(name, catalogs))];
  });
  const builtins = (catalogs.python?.builtins ?? []).map(({ name, needsGemini }) => ({
    value: name,
    note: needsGemini ? "Only for Gemini" : "",
  }));
  return [
    ...servers,
    ...prefixed("knowledge:", "Knowledge", knowledge()),
    ...python({ ...place, role: "tool" }),
    ...prefixed(AGENT_TOOL_PREFIX, "Nodes", nodes),
    ...prefixed("", "Built into ADK", builtins),
  ];
}

function ownTools({ holder, catalogs }: Place): Choice[] {
  return textsAt(valueAt(holder), "tools")
    .filter(Boolean)
    .flatMap((value) => [
      { value, title: nodeLabelIn(value) },
      ...(value.startsWith("mcp:") ? toolsOf(value.slice("mcp:".length), catalogs) : []),
    ]);
}

/** Returns the label of the node that an entry of `tools` names, if it names one. */
export function nodeLabelIn(entry: string): string | undefined {
  if (!entry.startsWith(AGENT_TOOL_PREFIX)) return undefined;
  return currentCanvas().byKey.get(entry.slice(AGENT_TOOL_PREFIX.length).trim())?.label;
}

function paths({ catalogs }: Place): Choice[] {
  const files = catalogs.paths?.paths ?? [];
  const folders = new Set(files.map((path) => path.split("/").slice(0, -1).join("/")));
  folders.delete("");
  return [
    ...[...folders].map((value) => ({ value, group: "Folders" })),
    ...files.map((value) => ({ value, group: "Files" })),
  ];
}

const ON_THE_CANVAS = "Click the background to add one to the canvas.";

export const KINDS: Record<string, Kind> = {
  provider: {
    catalog: "models",
    options: ({ catalogs }) =>
      (catalogs.models?.providers ?? []).map(({ name, note }) => ({ value: name, note })),
    whenNone: "",
  },
  model: { catalog: "models", options: models, whenNone: "" },
  python: {
    catalog: "python",
    options: python,
    whenNone: "No Python file beside the canvas has one that fits here.",
  },
  tool: { catalog: "python", options: tools, whenNone: "" },
  "own-tool": { options: ownTools, whenNone: "This node has no tools yet." },
  knowledge: { options: knowledge, whenNone: `There is no knowledge base. ${ON_THE_CANVAS}` },
  "mcp-server": {
    options: () => namesAt(["mcpServers"]).map((value) => ({ value })),
    whenNone: `There is no MCP server. ${ON_THE_CANVAS}`,
  },
  "mcp-tool": {
    options: ({ holder, catalogs }) => toolsOf(textAt(valueAt(holder), "server"), catalogs),
    whenNone: "Choose a server, and then list its tools.",
  },
  canvas: {
    catalog: "canvases",
    options: ({ catalogs }) =>
      (catalogs.canvases?.canvases ?? []).map(({ path, name, parameters }) => ({
        value: path,
        note: name,
        parameters,
      })),
    whenNone: "There is no other canvas beside this one.",
  },
  path: { catalog: "paths", options: paths, whenNone: "There are no files beside the canvas." },
};

/** Returns the parameters of what a field names, such as a function, for the keys of another. */
export function parametersOf(holder: Path, field: string, catalogs: CatalogState): Parameter[] {
  const value = valueAt([...holder, field]);
  if (isObject(value)) {
    const properties = get(value, "properties");
    const names = isObject(properties) ? namesIn(properties) : [];
    return names.map((name) => ({ name, note: "", isRequired: false }));
  }
  const kind = { function: "python", tool: "mcp-tool", canvas: "canvas" }[field] as string;
  const choices = KINDS[kind]?.options({ holder, role: "plain", catalogs }) ?? [];
  return choices.find((choice) => choice.value === value)?.parameters ?? [];
}
