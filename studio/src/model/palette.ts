/** Says what the palette offers, and finds the entries that match a search. */
import type { JsonObject } from "../text/json";
import { own } from "./collections";
import { nodeTypes, type Schema, titleOf } from "./schema";

/** A node kind is what a new node starts as. */
export interface NodeKind {
  type: string;
  /** The new node's id is made of this. The default is its type. */
  idStem?: string;
  config?: JsonObject;
}

export interface PaletteEntry extends NodeKind {
  title: string;
  description: string;
  group: string;
  /** These are other words that people search for, with spaces between them. */
  synonyms?: string;
  /** This field of a new node's config gets the focus. Without one, its label does. */
  mainField?: string;
}

const entry = (title: string, mainField: string, synonyms: string): Partial<PaletteEntry> => ({
  title,
  mainField,
  synonyms,
});

/** A type that is not listed here gets one entry, with a title that is made of its name. */
const ENTRIES: Record<string, Partial<PaletteEntry>[]> = {
  llm: [entry("LLM", "instruction", "model agent prompt AI chat GPT Gemini Claude extract")],
  custom: [
    {
      ...entry("Python", "function", "code function script step tool"),
      description: "Runs a function or an agent of your own.",
    },
    {
      ...entry("Set keys", "assign", "assign variable state value aggregator transform"),
      description: "Sets keys to the values of expressions.",
      idStem: "set_keys",
      config: { assign: { result: "user_input" } },
    },
  ],
  template: [entry("Template", "template", "text Jinja format string render")],
  answer: [entry("Answer", "text", "reply say respond response message output")],
  human: [entry("Ask a person", "prompt", "human input approval review question wait pause")],
  subflow: [entry("Subflow", "canvas", "workflow subgraph nested call reuse")],
  http: [entry("HTTP request", "url", "API REST URL fetch webhook web GET POST curl")],
  mcp: [entry("MCP tool", "server", "server plugin integration")],
  retrieve: [entry("Search knowledge", "from", "RAG retrieval vector embedding documents")],
  document: [entry("Read a file", "file", "document extractor PDF Word Excel CSV upload")],
  sequential: [entry("Sequential", "", "sequence chain steps order group pipeline")],
  parallel: [entry("Parallel", "", "concurrent fan-out fork together")],
  loop: [entry("Loop", "until", "repeat while until retry cycle")],
  map: [entry("For each", "over", "map iteration iterate foreach list batch")],
  condition: [
    {
      ...entry("If / else", "condition", "condition branch when test decision"),
      description: "Takes its true branch or its false one.",
    },
    {
      ...entry("Switch", "switch", "condition branch case router classifier match"),
      description: "Takes the branch whose case matches a value.",
      idStem: "switch",
      config: { switch: "user_input" },
    },
  ],
  start: [entry("Start", "", "begin entry trigger")],
  end: [entry("End", "", "finish stop done")],
  exit: [entry("Exit", "when", "break leave stop return")],
  noop: [entry("Placeholder", "", "noop nothing pass join merge")],
  roleplay: [entry("Role play", "task", "roleplay CAMEL pair multi-agent")],
  hub: [entry("Group chat", "announcement", "hub debate discussion multi-agent")],
  broadcast: [entry("Broadcast", "message", "announce hub")],
  membership: [entry("Join or leave", "add", "membership participants hub")],
  workforce: [entry("Workforce", "task", "supervisor planner crew team workers multi-agent")],
};

export function paletteEntries(schema: Schema): PaletteEntry[] {
  return nodeTypes(schema).flatMap(({ type, description, group }) =>
    (own(ENTRIES, type) ?? [{}]).map((given) => ({
      type,
      title: titleOf(type),
      description,
      group,
      ...given,
    })),
  );
}

/** Returns the title under which the palette offers a node of this type with this config. */
export function titleOfNode(type: string, isSet: (field: string) => boolean): string {
  const entries = own(ENTRIES, type) ?? [];
  const fitting = entries.find(({ mainField }) => mainField && isSet(mainField));
  return (fitting ?? entries[0])?.title ?? titleOf(type);
}

const wordsIn = (text: string): string[] => text.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? [];

/** Returns the entries that have a word that begins with each word of the query, the best first. */
export function search(entries: PaletteEntry[], query: string): PaletteEntry[] {
  const rankOf = ({ title, type, synonyms = "", group, description }: PaletteEntry) => {
    const texts = [title, `${type} ${synonyms}`, `${group} ${description}`].map(wordsIn);
    let rank = 0;
    for (const wanted of wordsIn(query)) {
      const index = texts.findIndex((words) => words.some((word) => word.startsWith(wanted)));
      if (index < 0) return Number.POSITIVE_INFINITY;
      rank += 2 * index + (texts[index]?.includes(wanted) ? 0 : 1);
    }
    return rank;
  };
  return entries
    .filter((candidate) => Number.isFinite(rankOf(candidate)))
    .sort((a, b) => rankOf(a) - rankOf(b));
}
