/** The box in which a message is written, with its files and the choice of models. */
import { Paperclip, Send, Square } from "lucide-react";
import type { ClipboardEvent, KeyboardEvent } from "react";
import { useChatForm } from "../../state/chatForm";
import { useEditor } from "../../state/editor";
import { faultInFiles, openQuestions, sendMessage, useRuns } from "../../state/runs";
import { ActionButton, Segments } from "../../widgets";
import { FailureNote } from "./FailureNote";
import { ChosenFiles, FileChooser } from "./Files";

export function attach(added: File[]): void {
  const files = [...useChatForm.getState().files, ...added];
  const error = faultInFiles(files);
  useRuns.setState({ refusal: error ? { error } : undefined });
  if (!error) useChatForm.setState({ files });
}

/** Enter sends, but not with another key, and not while it confirms what an input method offers. */
export function sends(event: KeyboardEvent): boolean {
  const hasOtherKey = event.shiftKey || event.ctrlKey || event.metaKey;
  return event.key === "Enter" && !hasOtherKey && !event.nativeEvent.isComposing;
}

export function Composer() {
  const { message, files, mock, model, allowNetwork } = useChatForm();
  const controller = useRuns((runs) => runs.driving?.controller);
  const refusal = useRuns((runs) => runs.refusal);
  const isAsked = useRuns((runs) => openQuestions(runs.chat).length > 0);
  const isNew = useRuns((runs) => !runs.chat);
  const hasInputs = useEditor((editor) => Object.keys(editor.inputs).length > 0);
  const onKeyDown = (event: KeyboardEvent) => {
    if (!sends(event)) return;
    event.preventDefault();
    if (message.trim() || files.length || (hasInputs && isNew)) sendMessage();
  };
  const onPaste = (event: ClipboardEvent) => {
    // A word processor puts a picture of the copied text beside it.
    const { files: pasted, types } = event.clipboardData;
    if (!pasted.length || types.includes("text/rtf")) return;
    event.preventDefault();
    attach([...pasted]);
  };
  return (
    <footer className="composer">
      {refusal && <FailureNote failure={refusal} />}
      <ChosenFiles files={files} onChange={(kept) => useChatForm.setState({ files: kept })} />
      <div className="row">
        <textarea
          id="message"
          aria-label="Message"
          rows={1}
          data-own-undo
          placeholder={isAsked && !controller ? "Answer the question above first" : "Message"}
          value={message}
          onKeyDown={onKeyDown}
          onPaste={onPaste}
          onChange={(event) => useChatForm.setState({ message: event.target.value })}
        />
        <FileChooser label="Attach files" className="icon" multiple onChoose={attach}>
          <Paperclip size={16} />
        </FileChooser>
        {controller ? (
          <ActionButton key="stop" className="plain" onClick={() => controller.abort()}>
            <Square size={12} /> Stop
          </ActionButton>
        ) : (
          <ActionButton
            key="send"
            className="primary"
            title="Saves the canvas, and runs it (Enter)"
            disabled={isAsked}
            onClick={sendMessage}
          >
            <Send size={14} /> Send
          </ActionButton>
        )}
      </div>
      <div className="row run-settings">
        <Segments
          options={[
            [true, "Mock replies"],
            [false, "Real models"],
          ]}
          chosen={mock}
          onChoose={(chosen) => useChatForm.setState({ mock: chosen })}
        />
        {mock ? (
          <label className="check" title="Lets HTTP nodes and your own code make real requests">
            <input
              type="checkbox"
              checked={allowNetwork}
              onChange={(event) => useChatForm.setState({ allowNetwork: event.target.checked })}
            />
            Allow the network
          </label>
        ) : (
          <input
            aria-label="Model"
            data-own-undo
            placeholder="Each node's own model"
            title="One model for all nodes, such as openai/gpt-5"
            value={model}
            onChange={(event) => useChatForm.setState({ model: event.target.value })}
          />
        )}
      </div>
    </footer>
  );
}
