/** Makes the edit for a gesture that adds a node or an edge, and shows the user its result. */
import { configPath } from "../model/canvas";
import { connect } from "../model/connection";
import type { Draft } from "../model/draft";
import { leadsToJoin, moveOntoBranch } from "../model/insertion";
import type { GraphNode } from "../model/nodes";
import type { PaletteEntry } from "../model/palette";
import { edit, reveal, undo, useEditor } from "../state/editor";
import { dismiss, notify, useNotice } from "../state/notices";
import { plain } from "../text/fields";

/** Makes an edit that returns a new node's key, and gives that node's main field the focus. */
export function addAndShow({ mainField }: PaletteEntry, add: (draft: Draft) => string): void {
  const before = useEditor.getState().text;
  edit(add);
  const { text, graph, selection } = useEditor.getState();
  const node = graph.nodes.get(selection[0] ?? "");
  if (text === before || !node) return;
  const field = mainField ? plain(configPath(mainField)) : ["data", "label"];
  reveal(node.key, ["nodes", node.entry.index, ...field]);
  // What a node starts with is only an example, so typing replaces it.
  requestAnimationFrame(() => {
    const focused = document.activeElement;
    const isUntouched = useEditor.getState().text === text;
    if (isUntouched && focused?.matches("aside :is(input, textarea)")) {
      (focused as HTMLInputElement).select();
    }
  });
}

/** A branch to a step on another path joins that path. A notice offers to move the step instead. */
export function drawEdge(source: GraphNode, handle: string, target: GraphNode): void {
  const before = useEditor.getState().text;
  edit((draft) => connect(draft, source, handle, target));
  const { text, graph, selection } = useEditor.getState();
  const edge = graph.edges.find(({ key }) => key === selection[0]);
  if (text === before || !edge || !leadsToJoin(edge, graph.edges)) return;

  const run = () => {
    undo();
    edit((draft) => {
      const current = ({ key }: GraphNode) => draft.graph.nodes.get(key) as GraphNode;
      return moveOntoBranch(draft, current(source), handle, current(target));
    });
  };
  const action = { label: "Run it only on this branch", run };
  notify(`The other paths still lead to ${target.entry.label} too.`, "lasting", action);
  // The offer is about this edit, so it goes with the next one.
  const unsubscribe = useEditor.subscribe((editor) => {
    if (editor.text === text) return;
    unsubscribe();
    if (useNotice.getState().notice?.action === action) dismiss();
  });
}
