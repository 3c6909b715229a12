import { Copy, ExternalLink, Flag, Trash2 } from "lucide-react";
import type { ReactNode } from "react";
import { addressOf } from "../api";
import { KindIcon } from "../flow/nodeIcons";
import type { CanvasEdge } from "../model/canvas";
import { edgeKey } from "../model/edges";
import type { Box } from "../model/nodes";
import { renameNode } from "../model/references";
import { definition, nodeTypes, titleOf } from "../model/schema";
import { deleteSelection, duplicateSelection } from "../state/commands";
import { edit, useEditor, useSchema } from "../state/editor";
import { get, isEmpty, type Path, put, textAt } from "../text/fields";
import { IconButton } from "../widgets";
import { Children } from "./Children";
import { NameControl } from "./controls";
import { Field, Fold, Form, Remarks, Strays } from "./Form";
import { isUnder } from "./fieldValues";

export function Inspector() {
  const { boxes, canvas, links } = useEditor((editor) => editor.scene);
  const selection = useEditor((editor) => editor.selection);
  const [key] = selection;
  if (key === undefined) return <CanvasForm />;
  const box = boxes.get(key);
  const edge = canvas.edges.find(({ index }) => edgeKey(index) === key);
  if (selection.length > 1) return <Heading title={`${selection.length} selected`} canDuplicate />;
  if (box) return <NodeForm key={box.node.index} box={box} />;
  if (edge) return <EdgeForm key={key} edge={edge} />;
  const source = links.find((link) => link.key === key)?.source.node;
  return <Heading title="Arrow" note={`A field of ${source?.label} draws it.`} />;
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
      {type !== undefined && <KindIcon type={type} />}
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

/** The problems of the selection that none of these fields shows. */
function OtherRemarks({ of, fields }: { of: string | undefined; fields: Path[] }) {
  const own = useEditor((editor) => editor.problems).filter((one) => one.key === of);
  return (
    <Remarks problems={own.filter((one) => !fields.some((path) => isUnder(one.path, path)))} />
  );
}

function CanvasForm() {
  const schema = useSchema();
  const isEmptyCanvas = useEditor((editor) => !editor.scene.inOrder.length);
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
      {!isEmptyCanvas && <OtherRemarks of={undefined} fields={fields.map(([name]) => [name])} />}
      <Form
        fields={fields.toSorted(([a], [b]) => isRequired(b) - isRequired(a))}
        path={[]}
        required={schema.required}
      />
    </>
  );
}

function NodeForm({ box }: { box: Box }) {
  const { node } = box;
  const schema = useSchema();
  const isRoot = useEditor((editor) => editor.scene.canvas.rootId === node.id);
  const problems = useEditor((editor) => editor.problems);
  const types = nodeTypes(schema);
  const kind = types.find(({ type }) => type === node.type);
  const common = definition("Config", schema).properties ?? {};
  const fields = Object.entries(kind?.config.properties ?? common);
  const isCommon = ([name, field]: (typeof fields)[number]) =>
    JSON.stringify(field) === JSON.stringify(common[name]);
  const at = ["nodes", node.index];
  const [config, childrenAt] = [
    [...at, "data", "config"],
    [...at, "data", "children"],
  ];
  const more = fields.filter(isCommon).map(([name]) => name);
  const frame = useEditor((editor) => editor.scene.boxes.get(node.key));
  const hasChildren = !node.order && !isEmpty(get(node.raw, "data", "children"));
  const shown = [
    ...fields.map(([name]) => [...config, name]),
    [...at, "type"],
    ...(hasChildren ? [childrenAt] : []),
  ];
  const subflow = node.type === "subflow" && textAt(node.config, "canvas");
  const makeRoot = () => edit((draft) => put(draft.raw, ["rootAgentId"], node.id));
  return (
    <>
      <Heading
        title={titleOf(node.type) || "Node"}
        note={kind?.description}
        type={node.type}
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
      <OtherRemarks of={node.key} fields={shown} />
      <div className="pair">
        <Field
          path={[...at, "data", "label"]}
          label="Label"
          schema={{ type: "string", default: node.id }}
        />
        <div className="field">
          <div className="caption">
            <b>Id</b>
          </div>
          <NameControl
            name={node.id}
            label="Id"
            onRename={(id) => edit((draft) => renameNode(draft, box, id))}
          />
        </div>
      </div>
      <Form fields={fields.filter((field) => !isCommon(field))} path={config} />
      {frame?.isFrame && <Children frame={frame} />}
      {hasChildren && (
        <Field
          path={childrenAt}
          label="Children"
          schema={{ type: "array", format: "node-id", items: { type: "string" } }}
        />
      )}
      <Strays path={config} known={fields.map(([name]) => name)} />
      <Fold
        title="More"
        gist={more
          .filter((name) => !isEmpty(get(node.config, name)))
          .map(titleOf)
          .join(", ")}
        mustOpen={
          !kind || more.some((name) => problems.some((one) => isUnder(one.path, [...config, name])))
        }
      >
        <Field
          path={[...at, "type"]}
          label="Type"
          schema={{ type: "string", enum: types.map(({ type }) => type) }}
          keepsEmpty
        />
        <Form fields={fields.filter(isCommon)} path={config} />
      </Fold>
    </>
  );
}

function EdgeForm({ edge }: { edge: CanvasEdge }) {
  const schema = useSchema();
  const entry = definition("EdgeEntry", schema);
  const outer = Object.entries(entry.properties ?? {}).filter(([name]) => name !== "data");
  const inner = Object.entries(definition("EdgeData", schema).properties ?? {});
  const at = ["edges", edge.index];
  const isEnd = ([name]: (typeof outer)[number]) => entry.required?.includes(name);
  const shown = [
    ...outer.map(([name]) => [...at, name]),
    ...inner.map(([name]) => [...at, "data", name]),
  ];
  return (
    <>
      <Heading title="Edge" note="Its target runs after its source." />
      <OtherRemarks of={edgeKey(edge.index)} fields={shown} />
      <Form fields={outer.filter(isEnd)} path={at} required={entry.required} />
      <Form fields={inner} path={[...at, "data"]} />
      <Form fields={outer.filter((field) => !isEnd(field)).reverse()} path={at} />
      <Strays path={[...at, "data"]} known={inner.map(([name]) => name)} />
    </>
  );
}
