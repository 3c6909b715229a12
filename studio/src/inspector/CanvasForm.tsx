import { useEditor, useSchema } from "../state/editor";
import { Form } from "./Form";
import { OtherProblems } from "./ProblemMessages";

export function CanvasForm() {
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
