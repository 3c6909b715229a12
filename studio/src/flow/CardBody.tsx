/** Renders what a card shows below its header: its summary, its model and its tools. */
import { BookOpenText, Box, Code, Cpu, Plug, ShieldCheck, Wrench } from "lucide-react";
import { MAX_TOOLS_SHOWN } from "../model/sizes";
import { type CardTool, useCardDetails } from "../state/cards";
import { WithPlaceholders } from "../widgets";
import type { FlowNode } from "./elements";

const TOOL_KINDS = {
  builtin: { title: "Built-in tool", Icon: Wrench },
  function: { title: "Function", Icon: Code },
  mcp: { title: "MCP", Icon: Plug },
  agent: { title: "Node", Icon: Box },
  knowledge: { title: "Knowledge", Icon: BookOpenText },
};

/** Jinja's comments and statements say less of a text than its words do, if it has any. */
function withoutJinjaTags(text: string): string {
  return text.replace(/\{#.*?#\}|\{%.*?(%\}|$)/gs, "").trim() || text;
}

export function CardBody({ data }: { data: FlowNode["data"] }) {
  const { model, tools, excerpt } = useCardDetails(data.entryKey);
  let summary = withoutJinjaTags(excerpt ?? data.summary);
  if (data.type === "http") summary = excerpt ? `${data.summary} ${excerpt}` : data.summary;
  return (
    <>
      {summary && (
        <p className="summary" title={summary.trim()}>
          {summary.trim() ? <WithPlaceholders text={summary} /> : <i>Nothing set yet</i>}
        </p>
      )}
      {model && (
        <p className="model" title={`Model: ${model}`}>
          <Cpu size={12} />
          <span>{model.slice(model.indexOf("/") + 1)}</span>
        </p>
      )}
      {tools && <Tools tools={tools} />}
    </>
  );
}

function Tools({ tools }: { tools: CardTool[] }) {
  const shown = tools.length > MAX_TOOLS_SHOWN ? tools.slice(0, MAX_TOOLS_SHOWN - 1) : tools;
  const others = tools.slice(shown.length);
  return (
    <ul className="tools" aria-label="Tools">
      {[...shown.entries()].map(([index, tool]) => {
        const { Icon } = TOOL_KINDS[tool.kind];
        return (
          <li key={index} title={describe(tool)}>
            <Icon size={11} />
            <span>{tool.name}</span>
            {tool.needsApproval && <ApprovalMark />}
          </li>
        );
      })}
      {others.length > 0 && (
        <li title={others.map(describe).join("\n")}>
          <span>{others.length} more</span>
          {others.some((tool) => tool.needsApproval) && <ApprovalMark />}
        </li>
      )}
    </ul>
  );
}

function ApprovalMark() {
  return <ShieldCheck size={12} className="warning" aria-label="Needs approval" />;
}

function describe({ kind, name, needsApproval }: CardTool): string {
  return `${TOOL_KINDS[kind].title}: ${name}${needsApproval ? ", which needs approval" : ""}`;
}
