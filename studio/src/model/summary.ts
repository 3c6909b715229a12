/** What a node's box says of it, below or beside its label. */
import { get, textAt, textsAt } from "../text/fields";
import { isObject, namesIn } from "../text/json";
import { own } from "./canvas";
import type { Box } from "./nodes";

/** A type that is not listed here shows its first text that does not name a key. */
const MAIN_FIELDS: Record<string, string[]> = {
  llm: ["instruction"],
  custom: ["function", "agentClass", "adkNode"],
};
const NOT_MAIN = /key$|^(id|name|type|description|retry|timeout|isActive|\w+At|agentId)$/i;
const SILENT = ["start", "end", "noop"];

export function summaryOf({ node: { type, config, order }, ports }: Box): string {
  const text = (name: string) => textAt(config, name).slice(0, 200);
  const said = (words: string, value: string) => value && `${words} ${value}`;
  const sets = get(config, "set");
  const rounds = text(type === "hub" ? "rounds" : "maxIterations");
  const byType: Record<string, string[]> = {
    loop: [
      said("while", text("while")),
      said("until", text("until")),
      rounds && `at most ${rounds} rounds`,
    ],
    hub: [said("until", text("until")), rounds && `at most ${rounds} rounds`],
    map: [said(`over each ${text("as") || "item"} in`, text("over"))],
    exit: [said("leaves the", text("scope")) || "leaves", said("when", text("when"))],
    roleplay: [text("userRole") && said(`${text("userRole")} directs`, text("assistantRole"))],
    custom: [said("sets", isObject(sets) ? namesIn(sets).join(", ") : "")],
    membership: ["add", "remove"].map((verb) => said(`${verb}s`, textsAt(config, verb).join(", "))),
  };
  const particular = (own(byType, type) ?? []).filter(Boolean).join(order ? ", " : " ");
  if (order) return `${type} ${particular}`.trim();
  const given = isObject(config) ? namesIn(config) : [];
  const fields = own(MAIN_FIELDS, type) ?? given.filter((name) => !NOT_MAIN.test(name));
  const summary = particular || fields.map(text).find(Boolean) || text("description");
  if (!summary && type === "condition" && ports.length === 1)
    return "takes the first branch that holds";
  // A card that is about to get a summary keeps its height, so typing moves nothing.
  return summary || (SILENT.includes(type) ? "" : " ");
}
