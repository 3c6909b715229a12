/** Shows the Runs tab: a chat with the workflow, in which each turn is a run. */
import { FlaskConical, Plus } from "lucide-react";
import { type DragEvent, useEffect, useState } from "react";
import { request } from "../api";
import { useChatForm } from "../state/chatForm";
import { openChat, pollChat, restoreChat, useRuns } from "../state/runs";
import { attach, Composer } from "./chat/Composer";
import { Inputs } from "./chat/Inputs";
import { Tests } from "./chat/Tests";
import { Turns } from "./chat/Turns";

const POLL_MS = 1000;

export function RunPanel() {
  const [showsTests, setShowsTests] = useState(false);
  const isDriving = useRuns((runs) => Boolean(runs.driving));
  useUpdates();
  useSpareProcess();
  const onDrag = (event: DragEvent) => {
    if (!event.dataTransfer.types.includes("Files") || event.defaultPrevented) return;
    event.preventDefault();
    if (event.type === "drop") attach([...event.dataTransfer.files]);
  };
  const open = (runId: string | undefined) => {
    setShowsTests(false);
    openChat(runId);
  };
  return (
    <section className="chat" aria-label="Chat" onDragOver={onDrag} onDrop={onDrag}>
      <header className="row">
        <ChatPicker onChoose={open} />
        <button
          type="button"
          className="plain"
          disabled={isDriving}
          onClick={() => open(undefined)}
        >
          <Plus size={14} /> New chat
        </button>
        <button
          type="button"
          className="plain"
          aria-pressed={showsTests}
          onClick={() => setShowsTests(!showsTests)}
        >
          <FlaskConical size={14} /> Tests
        </button>
      </header>
      {showsTests ? (
        <Tests />
      ) : (
        <>
          <div className="chat-body">
            <Inputs />
            <Turns />
          </div>
          <Composer />
        </>
      )}
    </section>
  );
}

/** A run that goes on elsewhere sends this page no events. The banner tells of a lost server. */
function useUpdates(): void {
  useEffect(() => {
    let timer: number | undefined;
    let isMounted = true;
    const update = async (work: () => Promise<void>) => {
      await work().catch(() => {});
      if (isMounted) timer = window.setTimeout(() => update(pollChat), POLL_MS);
    };
    update(restoreChat);
    return () => {
      isMounted = false;
      clearTimeout(timer);
    };
  }, []);
}

/** Has the server get a process ready for the next run, as soon as the last one has been taken. */
function useSpareProcess(): void {
  const mock = useChatForm((form) => form.mock);
  const isStarting = useRuns(({ driving }) => Boolean(driving && !driving.runId));
  useEffect(() => {
    if (!isStarting) request("prepare", { mock }).catch(() => {});
  }, [mock, isStarting]);
}

function ChatPicker({ onChoose }: { onChoose: (runId: string | undefined) => void }) {
  const chats = useRuns((runs) => runs.chats);
  const isDriving = useRuns((runs) => Boolean(runs.driving));
  const runId = useChatForm((form) => form.runId);
  const open = chats.find((chat) => runId && chat.runIds.includes(runId));
  return (
    <select
      aria-label="Earlier chats"
      value={open?.runId ?? ""}
      disabled={isDriving}
      onFocus={() => restoreChat().catch(() => {})}
      onChange={(event) => onChoose(event.target.value || undefined)}
    >
      <option value="">{`Earlier chats (${chats.length})`}</option>
      {chats.map((chat) => (
        <option key={chat.runId} value={chat.runId}>
          {[
            chat.message.slice(0, 30) || "No message",
            new Date(chat.startedAt).toLocaleString([], { dateStyle: "short", timeStyle: "short" }),
            chat.status,
          ].join(" · ")}
        </option>
      ))}
    </select>
  );
}
