/** The server describes what can be run again, or alone, in these shapes. */

/** A run starts again at a node's last visit, or at the step with this row in its journal. */
export interface Start {
  node: string;
  step: number | null;
}

/** This is a key of the state, as a field shows it. */
export interface KeyField {
  name: string;
  /** This says what it may hold, such as "a number", and is empty if that is not known. */
  kind: string;
  /** Its value is typed as plain text. Any other is typed as JSON. */
  isText: boolean;
  /** This is null if the key is not set. */
  text: string | null;
  /** A node that runs alone needs a value for it. */
  isNeeded: boolean;
}

/** The server offers these places when it cannot start only where it was asked to. */
export interface Earlier {
  starts: Start[];
  labels: string[];
  /** It is true if the old results could be reused instead. */
  canKeep: boolean;
}

export interface NodeKeys {
  keys: KeyField[];
  message: string;
}

/** A turn that was run again says where it came from. */
export interface ForkNote {
  runId: string;
  /** This is null if that run has been deleted. */
  startedAt: string | null;
  nodes: string[];
  editedKeys: string[];
  /** These reused steps are of nodes that have been edited since they ran. */
  staleRows: number[];
}
