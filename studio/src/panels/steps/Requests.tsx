/** Renders each call that a step made of a model: what was sent, and what came back. */
import { createElement, Fragment, type ReactNode } from "react";
import { counted, usageTexts } from "./figures";
import type { ModelRequest, StepDetails } from "./types";
import { Fold, TextBlock, ValueBlock } from "./Values";

/** Of a long conversation, only so many of the last messages are unfolded. */
const OPEN_MESSAGES = 6;
const MOST_OPEN_CALLS = 4;

export function Requests({ requests, exchanges }: StepDetails) {
  const exchangesAfter = (count: number) =>
    exchanges
      .filter(({ after }) => Math.min(after, requests.length) === count)
      .map(({ title, value }) => createElement(ValueBlock, { title, value }));
  const blocks: ReactNode[] = exchangesAfter(0);
  for (const [index, request] of requests.entries()) {
    const figures = [request.model, ...(request.usage ? usageTexts(request.usage) : [])];
    const title = (
      <>
        <b>{requests.length > 1 ? `Call ${index + 1} of ${requests.length}` : "Call"}</b>{" "}
        <small>{figures.filter(Boolean).join(" · ")}</small>
      </>
    );
    const isOpen = requests.length <= MOST_OPEN_CALLS || index === requests.length - 1;
    blocks.push(
      <section className="model-call" aria-label={`Call ${index + 1}`}>
        <Fold title={title} isOpenAtFirst={isOpen}>
          <Request request={request} previous={requests[index - 1]} />
        </Fold>
      </section>,
      ...exchangesAfter(index + 1),
    );
  }
  return createElement(Fragment, null, ...blocks);
}

function Request({ request, previous }: { request: ModelRequest; previous?: ModelRequest }) {
  const { instruction, messages, leftOut, tools, settings, purpose, reply, error } = request;
  const repeated = messages.findIndex(({ text }, at) => text !== previous?.messages[at]?.text);
  const folded = Math.max(
    messages.length - OPEN_MESSAGES,
    repeated < 0 ? messages.length : repeated,
  );
  const isSameInstruction = instruction === previous?.instruction;
  const instructionBlock = instruction && <TextBlock title="Instruction" text={instruction} />;
  const earlier = [
    isSameInstruction && instruction && "the same instruction",
    folded > 0 && counted(folded, "earlier message"),
  ].filter(Boolean);
  return (
    <>
      {purpose && <p className="note">{purpose}.</p>}
      {!isSameInstruction && instructionBlock}
      {earlier.length > 0 && (
        <Fold title={<small>Also sent: {earlier.join(" and ")}</small>}>
          {isSameInstruction && instructionBlock}
          {leftOut > 0 && (
            <p className="note">
              Before these it got {counted(leftOut, "older message")}, not kept.
            </p>
          )}
          <Messages messages={messages.slice(0, folded)} />
        </Fold>
      )}
      <Messages messages={messages.slice(folded)} />
      {(tools.length > 0 || Object.keys(settings).length > 0) && (
        <Fold title={<small>Tools and settings</small>}>
          {tools.length > 0 && <ValueBlock title="Tools" value={tools} />}
          {Object.keys(settings).length > 0 && <ValueBlock title="Settings" value={settings} />}
        </Fold>
      )}
      {error && <TextBlock title="Error" kind="error" text={error} />}
      {reply !== null && <ValueBlock title="Reply" kind="reply" value={reply} />}
    </>
  );
}

function Messages({ messages }: Pick<ModelRequest, "messages">) {
  const blocks = messages.map(({ role, text }) =>
    createElement(TextBlock, { title: `Shown as ${role}`, text }),
  );
  return createElement(Fragment, null, ...blocks);
}
