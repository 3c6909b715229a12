import { edgeKey } from "../model/edges";
import { useEditor } from "../state/editor";
import { CanvasForm } from "./CanvasForm";
import { EdgeForm, ImpliedEdgeForm } from "./EdgeForm";
import { Heading } from "./Heading";
import { NodeForm } from "./NodeForm";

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
  const implied = edges.find((edge) => edge.key === key);
  return implied && <ImpliedEdgeForm key={key} edge={implied} />;
}
