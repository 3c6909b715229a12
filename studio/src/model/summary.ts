/** Writes the short text that a node shows below or beside its label. */
import { get, textAt, textsAt } from "../text/fields";
import { isObject, type Json, namesIn } from "../text/json";
import type { NodeEntry } from "./canvas";
import { own } from "./collections";
import type { GraphNode } from "./nodes";

/** A type that is not listed here shows its first text that does not name a key. */
const MAIN_FIELDS: Record<string, string[]> = {
  llm: ["instruction", "input"],
  human: ["prompt"],
};
const NOT_MAIN = /key$|^(id|name|type|description|retry|timeout|isActive|\w+At|agentId)$/i;
const TYPES_WITHOUT_SUMMARY = ["start", "end", "noop"];

const fieldsIn = (value: Json | undefined) => (isObject(value) ? namesIn(value) : []);

/** A template that is an object shows its Jinja, or its file's path. */
function shortText(holder: Json | undefined, name: string): string {
  const value = get(holder, name);
  return (textAt(holder, name) || textAt(value, "jinja") || textAt(value, "file")).slice(0, 200);
}

/** Returns the name at the end of a reference to Python, such as `steps.py:check`. */
const nameIn = (reference: string) => reference.slice(reference.lastIndexOf(":") + 1);

export function summaryOf({ entry, handles }: GraphNode): string {
  const { type, config } = entry;
  const phrases = phrasesFor(entry).filter(Boolean);
  if (entry.order) return `${type} ${phrases.join(", ")}`.trim();
  if (phrases.length) return phrases.join(" ");
  const fields = own(MAIN_FIELDS, type) ?? fieldsIn(config).filter((name) => !NOT_MAIN.test(name));
  const text = [...fields, "description"].map((name) => shortText(config, name)).find(Boolean);
  if (text) return text;
  if (type === "condition" && handles.length === 1) return "takes the first branch that holds";
  // With a blank summary a card already has its full height, so typing the first text moves nothing.
  return TYPES_WITHOUT_SUMMARY.includes(type) ? "" : " ";
}

/** Describes the settings of the types that have no single main text. An unset one gives "". */
function phrasesFor({ type, config }: NodeEntry): string[] {
  const text = (name: string) => shortText(config, name);
  const phrase = (words: string, value: string) => value && `${words} ${value}`;
  const atMost = (rounds: string) => rounds && `at most ${rounds} rounds`;
  switch (type) {
    case "loop":
      return [
        phrase("while", text("while")),
        phrase("until", text("until")),
        atMost(text("maxIterations")),
      ];
    case "hub":
      return [phrase("until", text("until")), atMost(text("rounds"))];
    case "map":
      return [phrase(`over each ${text("as") || "item"} in`, text("over"))];
    case "exit":
      return [phrase("leaves the", text("scope")) || "leaves", phrase("when", text("when"))];
    case "roleplay":
      return text("userRole") ? [phrase(`${text("userRole")} directs`, text("assistantRole"))] : [];
    case "custom":
      return [
        phrase("calls", nameIn(text("function"))),
        phrase("runs", nameIn(text("agentClass") || text("adkNode"))),
        phrase("sets", ["set", "assign"].flatMap((name) => fieldsIn(get(config, name))).join(", ")),
        phrase("unsets", textsAt(config, "unset").join(", ")),
      ];
    case "condition":
      return [phrase("switches on", text("switch")), phrase("asks", nameIn(text("router")))];
    case "document":
      return [phrase("reads the text of", text("file"))];
    case "subflow":
      return [phrase("runs", text("canvas"))];
    case "mcp":
      return [phrase("calls", text("tool")), phrase("on", text("server"))];
    case "llm": {
      const messages = get(config, "messages");
      if (text("instruction")) return [];
      if (text("instructionFrom")) return [`instructed by ${nameIn(text("instructionFrom"))}`];
      const contents = Array.isArray(messages) ? messages.map((m) => shortText(m, "content")) : [];
      return contents.filter(Boolean).slice(0, 1);
    }
    case "http":
      // The URL may hold a secret, so the card gets it from the server, which takes those out.
      return text("url") ? [text("method").toUpperCase() || "GET"] : [];
    case "retrieve":
      return [phrase("searches", textsAt(config, "from").join(", ")), phrase("for", text("query"))];
    case "membership":
      return [
        phrase("adds", textsAt(config, "add").join(", ")),
        phrase("removes", textsAt(config, "remove").join(", ")),
      ];
    default:
      return [];
  }
}
