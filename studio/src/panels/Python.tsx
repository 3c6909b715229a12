/** Shows the generated code, and marks the statements of the selected node. */
import { ChevronDown, ChevronUp } from "lucide-react";
import Prism from "prismjs/components/prism-core";
import "prismjs/components/prism-python";
import {
  createElement,
  Fragment,
  memo,
  type ReactNode,
  useEffect,
  useMemo,
  useRef,
  useState,
} from "react";
import { type Code, request } from "../api";
import { write } from "../inspector/fieldValues";
import { withDescendants } from "../model/nodes";
import { coalesced } from "../state/checking";
import { reveal, texts, useEditor } from "../state/editor";
import { useIsCodeOpen, usePanelSizes } from "../state/panelSizes";
import { textAt } from "../text/fields";
import { IconButton, Segments, WithCode } from "../widgets";

const TARGETS = ["agents", "workflow"];

/** Returns the last code that the canvas gave, and the reason if it gives none now. */
function useCode(target: string | undefined, isWanted: boolean) {
  const [shown, setShown] = useState<{ code?: Code; fault?: string }>({});
  useEffect(() => {
    if (!isWanted) return;
    let isCurrent = true;
    const fetchSoon = coalesced(async () => {
      const answer = await request("code", { ...texts(), target });
      if (isCurrent)
        setShown(({ code }) => ("fault" in answer ? { code, ...answer } : { code: answer }));
    }, 100);
    fetchSoon();
    // The code is fetched after each check, so that formatting never holds up the diagnostics.
    const stop = useEditor.subscribe(
      (now, before) => now.problems !== before.problems && fetchSoon(),
    );
    return () => {
      isCurrent = false;
      stop();
    };
  }, [target, isWanted]);
  return shown;
}

export function Python() {
  const isOpen = useIsCodeOpen();
  const [target, setTarget] = useState<string>();
  const { code, fault } = useCode(target, isOpen);
  const ownTarget = useEditor((editor) => textAt(editor.graph.canvas.raw, "target"));
  const isBlank = useEditor((editor) => !editor.graph.inOrder.length);
  const selected = useEditor(({ graph, selection }) => {
    const edge = graph.edges.find(({ key }) => key === selection[0]);
    return edge?.source ?? graph.nodes.get(selection[0] ?? "");
  });
  const marked = useMemo(() => {
    if (!selected) return new Set<string>();
    // On the target `workflow`, a container has no statement of its own.
    const hasStatement = code?.statements.some(({ node }) => node === selected.entry.id);
    const nodes = hasStatement ? [selected] : withDescendants(selected);
    return new Set(nodes.map(({ entry }) => entry.id));
  }, [code, selected]);

  const listing = useRef<HTMLPreElement>(null);
  const first = code?.statements.findIndex(({ node }) => node !== null && marked.has(node)) ?? -1;
  useEffect(() => {
    const element = isOpen && (listing.current?.children[first] as HTMLElement | undefined);
    if (element) listing.current?.scrollTo({ top: element.offsetTop - 4 });
  }, [first, isOpen]);

  return (
    <section className="python" aria-label="Python" data-open={isOpen}>
      <header>
        <h2 className="wide">
          Python <small>{code?.file}</small>
        </h2>
        {isOpen && target && target !== ownTarget && !fault && (
          <button
            type="button"
            className="add"
            title="Sets the canvas's target, which Build and Run follow"
            onClick={() => write(["target"], target)}
          >
            Use it
          </button>
        )}
        {isOpen && (
          <Segments
            options={TARGETS.map((name) => [name, name])}
            chosen={target ?? code?.target}
            onChoose={setTarget}
          />
        )}
        <IconButton
          icon={isOpen ? ChevronDown : ChevronUp}
          label={isOpen ? "Hide the code" : "Show the code"}
          onClick={() => usePanelSizes.setState({ isCodeOpen: !isOpen })}
        />
      </header>
      {isOpen && fault && (
        <p className="stale">
          {isBlank ? (
            "The code appears here as you draw."
          ) : (
            <WithCode text={`${code ? "Out of date" : "No code yet"}: ${fault}`} />
          )}
        </p>
      )}
      {isOpen && (
        <pre ref={listing} data-stale={Boolean(fault)}>
          {[...(code?.statements.entries() ?? [])].map(([index, { text, node }]) => (
            <Statement
              key={index}
              text={text}
              node={node}
              isMarked={node !== null && marked.has(node)}
            />
          ))}
        </pre>
      )}
    </section>
  );
}

const Statement = memo(
  ({ text, node, isMarked }: Code["statements"][number] & { isMarked: boolean }) => {
    const code = useMemo(
      () => highlighted(Prism.tokenize(text.trimStart(), Prism.languages.python as Prism.Grammar)),
      [text],
    );
    const show = () => {
      if (node !== null && useEditor.getState().graph.nodes.has(node)) reveal(node);
    };
    return (
      <code aria-current={isMarked} data-spaced={text.startsWith("\n")} onDoubleClick={show}>
        {code}
      </code>
    );
  },
);

function highlighted(tokens: Prism.TokenStream): ReactNode {
  if (typeof tokens === "string") return tokens;
  if (Array.isArray(tokens)) return createElement(Fragment, null, ...tokens.map(highlighted));
  if (["punctuation", "operator"].includes(tokens.type)) return highlighted(tokens.content);
  return <span className={`py-${tokens.type}`}>{highlighted(tokens.content)}</span>;
}
