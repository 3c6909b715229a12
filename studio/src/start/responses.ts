/** Describes the server's answers to the start screen. */

export interface Example {
  name: string;
  title: string;
  description: string;
  /** These are the types of node that it uses. */
  types: string[];
}

export interface ImportReport {
  source: string;
  notes: { kind: "to do" | "secret" | "not carried over" | "differs"; text: string }[];
  /** A run with real models needs these environment variables. */
  variables: string[];
  /** These files and folders have been written beside the canvas. */
  written: string[];
}

/** Before it imports, the server may ask which file is meant, or whether its code may run. */
export type ImportQuestion = { choices: string[] } | { runsCodeOf: string };

export interface StartResponses {
  examples: { isNew: boolean; examples: Example[] };
  "copy-example": object;
  import: ImportReport | ImportQuestion;
}
