/** Edits an edge. Which of its fields apply depends on the node that it leaves. */
import type { EdgeEntry, NodeEntry } from "../model/canvas";
import { own } from "../model/collections";
import { branchFormOf, edgeKey, type GraphEdge } from "../model/edges";
import { asTruthValue } from "../model/marks";
import { definition, nodeTypes, resolved, type Schema } from "../model/schema";
import { edit, useEditor, useSchema } from "../state/editor";
import { get, isEmpty, type Path, put, textAt } from "../text/fields";
import { Field, UnknownFields } from "./Form";
import { Caption, Checkbox, type Foldable, Section, useUrgentNames } from "./fieldParts";
import { write, writeText } from "./fieldValues";
import { Heading } from "./Heading";
import { OtherProblems } from "./ProblemMessages";
import { ComboBox } from "./pickers/ComboBox";

const KINDS = {
  plain: ["Edge", "Its target runs after its source."],
  guard: ["Guarded edge", "It is followed only if its condition holds."],
  otherwise: ["Else edge", "It is followed if no other edge's condition holds."],
  error: ["Error edge", "Its condition tests whether its source has failed."],
  loop: ["Loop edge", "It goes back for another round."],
  condition: ["Branch", "The if/else takes it for this outcome."],
  switch: ["Case", "The switch takes it for this value."],
  router: ["Route", "The function takes it by this name."],
} as const;

function kindOf(edge: EdgeEntry, source: NodeEntry | undefined, siblings: EdgeEntry[]) {
  const form = source && branchFormOf(source, siblings);
  const decidedBy = form === "guards" ? undefined : form;
  const errorKey = textAt(source?.config, "errorKey");
  let kind: keyof typeof KINDS = "plain";
  if (edge.type === "loop") kind = "loop";
  else if (decidedBy) kind = decidedBy;
  else if (errorKey && edge.condition === failureOf(errorKey)) kind = "error";
  else if (edge.condition) kind = "guard";
  else if (siblings.some((other) => other.condition && other.type !== "loop")) kind = "otherwise";
  return { kind, decidedBy, errorKey };
}

const failureOf = (errorKey: string) => `${errorKey} != None`;

export function EdgeForm({ edge }: { edge: EdgeEntry }) {
  const schema = useSchema();
  const { canvas, edges } = useEditor((editor) => editor.graph);
  const path = ["edges", edge.index];
  const urgent = [...useUrgentNames(path), ...useUrgentNames([...path, "data"])];
  const source = canvas.byKey.get(edge.source);
  const siblings = canvas.edges.filter((other) => other.source === edge.source);
  const { kind, decidedBy, errorKey } = kindOf(edge, source, siblings);
  const isLoop = kind === "loop";
  const handle = edges.find(({ key }) => key === edgeKey(edge.index))?.handle ?? "";

  const outer = definition("EdgeEntry", schema).properties ?? {};
  const inner = definition("EdgeData", schema).properties ?? {};
  const shownPaths: Path[] = [];
  const field = (steps: string[], title: string, description?: string): Foldable => {
    const name = steps.at(-1) as string;
    const itsSchema = resolved((steps.length > 1 ? inner : outer)[name] as Schema, schema);
    const element = (
      <Field
        key={steps.join()}
        path={[...path, ...steps]}
        label={title}
        schema={{ ...itsSchema, title, description }}
        keepsEmpty={name === "source" || name === "target"}
      />
    );
    shownPaths.push([...path, ...steps]);
    const isPinned = !isEmpty(get(edge.raw, ...steps)) || urgent.includes(name);
    return { name: steps.join(), title, isPinned, element };
  };
  const ends = [field(["source"], "From"), field(["target"], "To")];
  const labelSteps = textAt(edge.raw, "data", "label") ? ["data", "label"] : ["label"];
  const condition = isLoop
    ? field(["data", "condition"], "Condition", "It goes back while this holds.")
    : field(["data", "condition"], "Condition", "With one, it is followed only if that holds.");
  const rounds = field(["data", "maxIterations"], "Max iterations", "The most rounds in all.");
  const outputKey = field(["data", "outputKey"], "Output key", "Gets its source's output.");
  // On an if/else, the label and the condition may only say which branch it is.
  const marks = decidedBy === "condition" ? marksOf(edge) : [];
  const isMark = (item: Foldable) => marks.some((steps) => steps.join() === item.name);
  const common = [];
  const rare = [];
  if (decidedBy === "router") common.push(field(labelSteps, "Route", "What the function returns."));
  else if (decidedBy !== "switch")
    rare.push(field(labelSteps, "Label", "It is drawn on the edge."));
  if (!decidedBy || isLoop || condition.isPinned) common.push(condition);
  if (isLoop || rounds.isPinned) common.push(rounds);
  if (outputKey.isPinned) common.push(outputKey);
  // The controls above write these, so they need fields of their own only when they are wrong.
  for (const name of ["type", "sourceHandle", "id"].filter((other) => urgent.includes(other))) {
    common.push(field([name], outer[name]?.title as string));
  }
  const visible = [...ends, ...common, ...rare].filter((item) => !isMark(item));
  const [title, note] = KINDS[kind];
  return (
    <>
      <Heading title={title} note={note} />
      <OtherProblems
        of={edgeKey(edge.index)}
        fields={shownPaths.filter((at) => visible.some(({ name }) => name === at.slice(2).join()))}
      />
      {ends.map((item) => item.element)}
      {decidedBy === "condition" && <Outcome edge={edge} handle={handle} marks={marks} />}
      {decidedBy === "switch" && (
        <Case
          path={[...path, ...labelSteps]}
          text={edge.label}
          open={own(canvas.facts.cases, edge.source)}
        />
      )}
      {common.filter((item) => !isMark(item)).map((item) => item.element)}
      {errorKey && !decidedBy && !edge.condition && (
        <button
          type="button"
          className="add"
          onClick={() => write([...path, "data", "condition"], failureOf(errorKey))}
        >
          Follow it only if {source?.label} fails
        </button>
      )}
      <Checkbox
        label="It goes back, as a loop"
        isChecked={isLoop}
        onChange={(isChecked) => write([...path, "type"], isChecked ? "loop" : undefined)}
      />
      <UnknownFields path={[...path, "data"]} known={Object.keys(inner)} />
      <Section title="More" items={rare.filter((item) => !isMark(item))} />
    </>
  );
}

/** Returns the fields that mark the edge as the true or the false branch. */
function marksOf(edge: EdgeEntry): string[][] {
  const places = [["sourceHandle"], ["label"], ["data", "label"], ["data", "condition"]];
  return places.filter((steps) => asTruthValue(textAt(edge.raw, ...steps)));
}

function Outcome({ edge, handle, marks }: { edge: EdgeEntry; handle: string; marks: string[][] }) {
  const isMarked = handle === "true" || handle === "false";
  const choose = (outcome: string) =>
    edit((draft) => {
      for (const steps of marks.length ? marks : [["sourceHandle"]]) {
        put(draft.raw, ["edges", edge.index, ...steps], outcome || undefined);
      }
    });
  return (
    <div className="field" data-inline>
      <Caption title="Branch" />
      <select
        aria-label="Branch"
        value={isMarked ? handle : ""}
        onChange={(e) => choose(e.target.value)}
      >
        {(!isMarked || edge.type === "loop") && <option value="">Either</option>}
        <option value="true">If true</option>
        <option value="false">If false</option>
      </select>
    </div>
  );
}

function Case({ path, text, open = [] }: { path: Path; text: string; open?: string[] }) {
  const options = [
    ...open.map((value) => ({ value })),
    { value: "default", note: "Any value that has no case" },
  ];
  return (
    <div className="field" data-inline>
      <Caption title="Case" />
      <ComboBox
        path={path}
        label="Case"
        text={text}
        placeholder="default"
        options={() => options}
        onType={(typed) => writeText({ path, label: "Case" }, typed)}
        onChoose={({ value }) => write(path, value)}
      />
    </div>
  );
}

const IMPLIED: Record<string, { title: string; note: string; source: string[]; target: string[] }> =
  {
    handoff: {
      title: "Handoff",
      note: "The model may pass the turn to this node.",
      source: ["handoff"],
      target: ["description", "handoffTo"],
    },
    tool: {
      title: "Tool",
      note: "The model may call this node.",
      source: [],
      target: ["description", "toolName", "parameters"],
    },
    child: {
      title: "Branch",
      note: "It leads to one of the condition's children.",
      source: [],
      target: [],
    },
  };
const IN_ORDER = {
  title: "Edge",
  note: "It shows the order in a container.",
  source: [],
  target: [],
};

/** An implied edge has no entry, so its form has those fields of its ends that bear on it. */
export function ImpliedEdgeForm({ edge }: { edge: GraphEdge }) {
  const schema = useSchema();
  const { title, note, ...names } = IMPLIED[edge.kind] ?? IN_ORDER;
  const fieldsOf = (end: "source" | "target") => {
    const { index, type } = edge[end].entry;
    const properties = nodeTypes(schema).find((known) => known.type === type)?.config.properties;
    return names[end].map((name) => {
      const field = properties?.[name];
      const path = ["nodes", index, "data", "config", name];
      return (
        field && (
          <Field
            key={name}
            path={path}
            label={field.title ?? name}
            schema={resolved(field, schema)}
          />
        )
      );
    });
  };
  return (
    <>
      <Heading title={title} note={note} />
      <div className="field" data-inline>
        <Caption title="From" />
        <span>{edge.source.entry.label}</span>
      </div>
      {fieldsOf("source")}
      <div className="field" data-inline>
        <Caption title="To" />
        <span>{edge.target.entry.label}</span>
      </div>
      {fieldsOf("target")}
    </>
  );
}
