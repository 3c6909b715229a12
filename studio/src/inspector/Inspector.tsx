/** Renders the form for the selection: a node, an edge, or else the canvas itself. */
import { Copy, ExternalLink, Flag, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { addressOf } from "../api";
import { TypeIcon } from "../flow/nodeIcons";
import type { EdgeEntry } from "../model/canvas";
import { edgeKey } from "../model/edges";
import type { GraphNode } from "../model/nodes";
import { renameNode } from "../model/references";
import { definition, nodeTypes, titleOf } from "../model/schema";
import { deleteSelection, duplicateSelection } from "../state/commands";
import { edit, useEditor, useSchema } from "../state/editor";
import { get, isEmpty, type Path, put, textAt } from "../text/fields";
import { IconButton } from "../widgets";
import { Children } from "./Children";
import { NameControl } from "./controls";
import { Collapsible, Field, Form, ProblemMessages, UnknownFields } from "./Form";
import { isUnder } from "./fieldValues";

export function Inspector() {
  const { nodes, edges, canvas } = useEditor((editor) => editor.graph);
  const selection = useEditor((editor) => editor.selection);
  const [key] = selection;
  if (key === undefined) return <CanvasForm />;
  if (selection.length > 1) return <Heading title={`${selection.length} selected`} canDuplicate />;
  const node = nodes.get(key);
  if (node) return <NodeForm key={node.entry.index} node={node} />;
  const edgeEntry = canvas.edges.find(({ index }) => edgeKey(index) === key);
  if (edgeEntry) return <EdgeForm key={key} edge={edgeEntry} />;
  // What is left is an edge that a field of its source implies.
  const source = edges.find((edge) => edge.key === key)?.source.entry;
  return <Heading title="Edge" note={`A field of ${source?.label} draws it.`} />;
}

interface HeadingProps {
  title: string;
  note?: string;
  type?: string;
  canDuplicate?: boolean;
  children?: ReactNode;
}

function Heading({ title, note, type, canDuplicate, children }: HeadingProps) {
  return (
    <header className="heading">
      {type !== undefined && <TypeIcon type={type} />}
      <div className="wide">
        <h2>{title}</h2>
        <small>{note}</small>
      </div>
      {children}
      {canDuplicate && (
        <IconButton icon={Copy} label="Duplicate" keys="Ctrl+D" onClick={duplicateSelection} />
      )}
      <IconButton icon={Trash2} label="Delete" keys="Delete" onClick={deleteSelection} />
    </header>
  );
}

/** Shows the problems of the selection that none of these fields shows. */
function OtherProblems({ of, fields }: { of: string | undefined; fields: Path[] }) {
  const problems = useEditor((editor) => editor.problems).filter((problem) => problem.key === of);
  return (
    <ProblemMessages
      problems={problems.filter((problem) => !fields.some((path) => isUnder(problem.path, path)))}
    />
  );
}

function CanvasForm() {
  const schema = useSchema();
  const isEmptyCanvas = useEditor((editor) => !editor.graph.inOrder.length);
  const fields = Object.entries(schema.properties ?? {}).filter(
    ([name]) => !["nodes", "edges"].includes(name),
  );
  const isRequired = (name: string) => Number(schema.required?.includes(name));
  return (
    <>
      <header className="heading">
        <div className="wide">
          <h2>Canvas</h2>
          <small>Select a node or an edge to edit that.</small>
        </div>
      </header>
      {!isEmptyCanvas && <OtherProblems of={undefined} fields={fields.map(([name]) => [name])} />}
      <Form
        fields={fields.toSorted(([a], [b]) => isRequired(b) - isRequired(a))}
        path={[]}
        required={schema.required}
      />
    </>
  );
}

function NodeForm({ node }: { node: GraphNode }) {
  const { entry } = node;
  const schema = useSchema();
  const isRoot = useEditor((editor) => editor.graph.canvas.rootId === entry.id);
  const problems = useEditor((editor) => editor.problems);
  const types = nodeTypes(schema);
  const nodeType = types.find(({ type }) => type === entry.type);
  // The fields that every type has are folded away under "More".
  const common = definition("Config", schema).properties ?? {};
  const fields = Object.entries(nodeType?.config.properties ?? common);
  const isCommon = ([name, field]: (typeof fields)[number]) =>
    JSON.stringify(field) === JSON.stringify(common[name]);
  const path = ["nodes", entry.index];
  const config = [...path, "data", "config"];
  const childrenPath = [...path, "data", "children"];
  const commonNames = fields.filter(isCommon).map(([name]) => name);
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
  return (
    <>
      <Heading
        title={titleOf(entry.type) || "Node"}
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
            name={entry.id}
            label="Id"
            onRename={(id) => edit((draft) => renameNode(draft, node, id))}
          />
        </div>
      </div>
      <Form fields={fields.filter((field) => !isCommon(field))} path={config} />
      {container?.isContainer && <Children container={container} />}
      {hasChildren && (
        <Field
          path={childrenPath}
          label="Children"
          schema={{ type: "array", format: "node-id", items: { type: "string" } }}
        />
      )}
      <UnknownFields path={config} known={fields.map(([name]) => name)} />
      <Collapsible
        title="More"
        summary={commonNames
          .filter((name) => !isEmpty(get(entry.config, name)))
          .map(titleOf)
          .join(", ")}
        mustOpen={
          !nodeType ||
          commonNames.some((name) =>
            problems.some((problem) => isUnder(problem.path, [...config, name])),
          )
        }
      >
        <Field
          path={[...path, "type"]}
          label="Type"
          schema={{ type: "string", enum: types.map(({ type }) => type) }}
          keepsEmpty
        />
        <Form fields={fields.filter(isCommon)} path={config} />
      </Collapsible>
    </>
  );
}

function EdgeForm({ edge }: { edge: EdgeEntry }) {
  const schema = useSchema();
  const edgeSchema = definition("EdgeEntry", schema);
  const outer = Object.entries(edgeSchema.properties ?? {}).filter(([name]) => name !== "data");
  const inner = Object.entries(definition("EdgeData", schema).properties ?? {});
  const path = ["edges", edge.index];
  const isEnd = ([name]: (typeof outer)[number]) => edgeSchema.required?.includes(name);
  const shown = [
    ...outer.map(([name]) => [...path, name]),
    ...inner.map(([name]) => [...path, "data", name]),
  ];
  return (
    <>
      <Heading title="Edge" note="Its target runs after its source." />
      <OtherProblems of={edgeKey(edge.index)} fields={shown} />
      <Form fields={outer.filter(isEnd)} path={path} required={edgeSchema.required} />
      <Form fields={inner} path={[...path, "data"]} />
      <Form fields={outer.filter((field) => !isEnd(field)).reverse()} path={path} />
      <UnknownFields path={[...path, "data"]} known={inner.map(([name]) => name)} />
    </>
  );
}
