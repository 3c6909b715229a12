/** Says in the toolbar whether everything on the page is on disk. */
import { X } from "lucide-react";
import { useFile, useHasEdits } from "../state/file";
import {
  describeField,
  keepUnfinished,
  showField,
  unfinishedFields,
  useUnfinished,
} from "../state/unfinished";
import { IconButton } from "../widgets";

export function SaveStatus() {
  const statusOnDisk = useFile((file) => (file.version ? "Saved" : "Not on disk yet"));
  const hasEdits = useHasEdits();
  const field = useUnfinished(({ fields }) => unfinishedFields(fields)[0]);
  return (
    <span className="wide save-status">
      <small role="status" data-edited={hasEdits}>
        {hasEdits ? "Unsaved changes" : statusOnDisk}
      </small>
      {field && (
        <>
          <button
            type="button"
            className="unfinished"
            title="Go to the field"
            onClick={() => showField(field)}
          >
            {describeField(field)} is unfinished
          </button>
          <IconButton
            icon={X}
            label="Drop the unfinished text"
            onClick={() => keepUnfinished(field, field.label, undefined)}
          />
        </>
      )}
    </span>
  );
}
