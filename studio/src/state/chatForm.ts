/** Holds what the user has entered in the chat and not sent yet. Its text survives a reload. */
import { create } from "zustand";
import { createJSONStorage, persist } from "zustand/middleware";

interface ChatForm {
  /** This is a run of the chat that is open. A new chat has none. */
  runId?: string;
  message: string;
  /** This message is on its way, and goes back into the box unless a run takes it. */
  sending: string;
  /** Each input has the text that the server reads by the input's type. */
  inputs: Record<string, string>;
  /** This is what has been typed for each question, by its id. */
  answers: Record<string, { runId: string; text: string }>;
  mock: boolean;
  model: string;
  allowNetwork: boolean;
  files: File[];
  inputFiles: Record<string, File[]>;
}

export const useChatForm = create<ChatForm>()(
  persist(
    (): ChatForm => ({
      message: "",
      sending: "",
      inputs: {},
      answers: {},
      mock: true,
      model: "",
      allowNetwork: false,
      files: [],
      inputFiles: {},
    }),
    {
      name: `chat ${new URLSearchParams(location.search).get("subflow") ?? ""}`,
      storage: createJSONStorage(() => sessionStorage),
      partialize: ({ files, inputFiles, sending, ...kept }) => ({
        ...kept,
        message: joinedLines(sending, kept.message),
      }),
    },
  ),
);

export function joinedLines(...texts: string[]): string {
  return texts.filter(Boolean).join("\n");
}

export function setAnswer(question: string, runId: string, text: string): void {
  const { [question]: _, ...others } = useChatForm.getState().answers;
  useChatForm.setState({ answers: text ? { ...others, [question]: { runId, text } } : others });
}

/** Returns the settings that a request for a run carries. */
export function runSettings() {
  const { mock, model, allowNetwork } = useChatForm.getState();
  return { mock, model: model.trim() || null, allowNetwork };
}
