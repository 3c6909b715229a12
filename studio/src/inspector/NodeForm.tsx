/** Edits a node. */

import { ExternalLink, Flag } from "lucide-react";
import { addressOf } from "../api";
import type { Graph } from "../model/graph";
import type { GraphNode } from "../model/nodes";
import { titleOfNode } from "../model/palette";
import { definition, nodeTypes, type Schema } from "../model/schema";
import { NodeRerun } from "../panels/rerun/RerunButtons";
import { edit, useEditor, useSchema } from "../state/editor";
import { renameAt } from "../state/renaming";
import { get, isEmpty, put, textAt } from "../text/fields";
import { IconButton } from "../widgets";
import { Children } from "./Children";
import { NameControl } from "./controls";
import { Field, Form, UnknownFields } from "./Form";
import type { Fields } from "./fieldRules";
import { Heading } from "./Heading";
import { OtherProblems } from "./ProblemMessages";

export function NodeForm({ node }: { node: GraphNode }) {
  const { entry } = node;
  const schema = useSchema();
  const isRoot = useEditor((editor) => editor.graph.canvas.rootId === entry.id);
  const types = nodeTypes(schema);
  const nodeType = types.find(({ type }) => type === entry.type);
  const isTargetOf = (kind: string) => (editor: { graph: Graph }) =>
    editor.graph.edges.some((edge) => edge.kind === kind && edge.target.entry === entry);
  const facts = {
    isContainer: Boolean(entry.order),
    isTool: useEditor(isTargetOf("tool")),
    isSubAgent: useEditor(isTargetOf("handoff")),
  };
  const fields = fieldsOf(nodeType?.config, schema, facts.isTool || facts.isSubAgent);
  const path = ["nodes", entry.index];
  const config = [...path, "data", "config"];
  const childrenPath = [...path, "data", "children"];
  const container = useEditor((editor) => editor.graph.nodes.get(entry.key));
  // A condition may list children too, which are edited as a plain list of ids.
  const hasChildren = !entry.order && !isEmpty(get(entry.raw, "data", "children"));
  const shownPaths = [
    ...fields.map(([name]) => [...config, name]),
    [...path, "type"],
    ...(hasChildren ? [childrenPath] : []),
  ];
  const subflow = entry.type === "subflow" && textAt(entry.config, "canvas");
  const makeRoot = () => edit((draft) => put(draft.raw, ["rootAgentId"], entry.id));
  const typeSchema = {
    type: "string",
    enum: types.map(({ type }) => type),
    "x-labels": Object.fromEntries(types.map(({ type }) => [type, titleOfNode(type, () => false)])),
  };
  const typeItem = {
    name: "type",
    title: "Type",
    isPinned: !nodeType,
    element: (
      <Field key="type" path={[...path, "type"]} label="Type" schema={typeSchema} keepsEmpty />
    ),
  };
  return (
    <>
      <Heading
        title={titleOfNode(entry.type, (name) => !isEmpty(get(entry.config, name))) || "Node"}
        note={nodeType?.description}
        type={entry.type}
        canDuplicate
      >
        {subflow && (
          <a
            className="icon"
            href={addressOf(subflow)}
            target="_blank"
            title="Open the subflow"
            rel="noopener"
          >
            <ExternalLink size={16} aria-label="Open the subflow" />
          </a>
        )}
        <IconButton icon={Flag} label="Make it the root" aria-pressed={isRoot} onClick={makeRoot} />
      </Heading>
      <NodeRerun entry={entry} />
      <OtherProblems of={entry.key} fields={shownPaths} />
      <div className="pair">
        <Field
          path={[...path, "data", "label"]}
          label="Label"
          schema={{ type: "string", default: entry.id }}
        />
        <div className="field">
          <div className="caption">
            <b>Id</b>
          </div>
          <NameControl
            path={[...path, "id"]}
            name={entry.id}
            label="Id"
            onRename={(id) => renameAt([...path, "id"], id)}
          />
        </div>
      </div>
      <Form fields={fields} path={config} facts={facts} hasMain lastItems={[typeItem]}>
        {container?.isContainer && <Children container={container} />}
        {hasChildren && (
          <Field
            path={childrenPath}
            label="Children"
            schema={{ type: "array", format: "node-id", items: { type: "string" } }}
          />
        )}
        <UnknownFields path={config} known={fields.map(([name]) => name)} />
      </Form>
    </>
  );
}

/** A node's own fields come before the folded ones that every type has. */
function fieldsOf(config: Schema | undefined, root: Schema, isCalledByModel: boolean): Fields {
  const common = definition("Config", root).properties ?? {};
  const properties = { ...(config?.properties ?? common) };
  const rank = ([name, field]: Fields[0]) => Number(name in common && "x-section" in field);
  // A model decides by the description whether to call on the node, so that is not folded away.
  if (isCalledByModel)
    properties.description = { ...properties.description, "x-section": undefined };
  return Object.entries(properties).toSorted((a, b) => rank(a) - rank(b));
}
