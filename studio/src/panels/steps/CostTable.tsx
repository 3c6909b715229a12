/** Renders the time, the tokens and the cost of each node, with their totals. */
import { useState } from "react";
import { costText, secondsText } from "./figures";
import type { Costs, Usage } from "./types";

type NodeCosts = Costs["nodes"][number];

/** A click on a heading sorts the table by that figure, the largest first. */
const COLUMNS: Record<string, (node: NodeCosts) => number> = {
  Node: () => 0,
  Runs: ({ runs }) => runs,
  Time: ({ seconds }) => seconds,
  Tokens: ({ usage }) => usage.tokens,
  Cost: ({ usage }) => usage.cost ?? Number.MAX_VALUE,
};

export function CostTable({ costs, onPick }: { costs: Costs; onPick: (node: string) => void }) {
  const [sortedBy, setSortedBy] = useState("Node");
  const figureOf = COLUMNS[sortedBy] as (node: NodeCosts) => number;
  return (
    <>
      <table className="costs" aria-label="Time and cost">
        <thead>
          <tr>
            {Object.keys(COLUMNS).map((title) => (
              <th key={title} aria-sort={title === sortedBy ? "descending" : undefined}>
                <button type="button" onClick={() => setSortedBy(title)}>
                  {title}
                </button>
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {costs.nodes
            .toSorted((a, b) => figureOf(b) - figureOf(a))
            .map(({ file, node, label, isHere, runs, seconds, usage }) => (
              <tr key={JSON.stringify([file, node])}>
                <th scope="row" title={label}>
                  {isHere ? (
                    <button type="button" onClick={() => onPick(node)}>
                      {label}
                    </button>
                  ) : (
                    label
                  )}
                </th>
                <td>{runs.toLocaleString("en")}</td>
                <Figures seconds={seconds} usage={usage} />
              </tr>
            ))}
        </tbody>
        <tfoot>
          <tr>
            <th scope="row">Total</th>
            <td />
            <Figures {...costs} />
          </tr>
        </tfoot>
      </table>
      <p className="note">
        Tokens and cost are each node's own. Times overlap where nodes run at once, or inside one
        another.
      </p>
    </>
  );
}

function Figures({ seconds, usage }: { seconds: number; usage: Usage }) {
  const hasSpent = usage.calls > 0 || usage.tokens > 0 || usage.cost === null;
  return (
    <>
      <td>{secondsText(seconds)}</td>
      <td>{hasSpent && usage.tokens.toLocaleString("en")}</td>
      <td>{hasSpent && costText(usage.cost)}</td>
    </>
  );
}
