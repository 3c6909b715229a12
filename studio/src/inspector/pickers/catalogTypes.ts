/** These are the server's answers that fill the pickers. */
export interface Parameter {
  name: string;
  note: string;
  isRequired: boolean;
}

export interface McpTool {
  name: string;
  summary: string;
  parameters: Parameter[];
}

/** A definition is a function or a class in a Python file beside the canvas. */
export interface Definition {
  ref: string;
  signature: string;
  summary: string;
  /** The compiler would accept it in these roles. */
  roles: string[];
  takesState?: boolean;
  parameters: Parameter[];
}

export interface Catalogs {
  models: {
    providers: {
      name: string;
      note: string;
      models: { name: string; note: string; embeds: boolean }[];
    }[];
  };
  python: {
    definitions: Definition[];
    faults: string[];
    builtins: { name: string; needsGemini: boolean }[];
  };
  paths: { paths: string[] };
  canvases: { canvases: { path: string; name: string; parameters: Parameter[] }[] };
}
