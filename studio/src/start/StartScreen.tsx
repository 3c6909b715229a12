/** Renders the board of a new canvas: a choice of a blank one, an import or an example. */
import { FilePlus2, LoaderCircle, Upload } from "lucide-react";
import { type DragEvent, useEffect, useRef, useState } from "react";
import { request } from "../api";
import { TypeIcon } from "../flow/nodeIcons";
import { useEditor } from "../state/editor";
import { useFile } from "../state/file";
import { ActionButton, WithCode } from "../widgets";
import { filesFromDrop, filesFromInput } from "./chosenFiles";
import type { Example } from "./responses";
import { importFiles, importSource, startFromExample, useStarting } from "./starting";
import "../styles/start.css";

const MAX_ICONS = 5;

/** Returns the examples if the file on disk holds nothing that they would replace. */
function useExamples(): Example[] | undefined {
  const version = useFile((file) => file.version);
  const [offer, setOffer] = useState<{ version: string; examples?: Example[] }>();
  useEffect(() => {
    request("examples").then(
      ({ isNew, examples }) => setOffer({ version, examples: isNew ? examples : undefined }),
      // The banner already says so when the server is gone.
      () => {},
    );
  }, [version]);
  return offer?.version === version ? offer.examples : undefined;
}

/** This is rendered only while the board has no nodes. */
export function StartScreen() {
  const examples = useExamples();
  const saved = useFile((file) => file.text);
  const isUntouched = useEditor((editor) => editor.text === saved);
  const [isClosed, setClosed] = useState(false);
  // A drag from the palette needs the board that is behind this.
  useEffect(() => {
    const close = () => setClosed(true);
    addEventListener("dragstart", close);
    return () => removeEventListener("dragstart", close);
  }, []);
  const canStart = examples && isUntouched;
  if (canStart && !isClosed) return <Choices examples={examples} onBlank={() => setClosed(true)} />;
  return (
    <div className="welcome">
      <b>Drag a node here from the palette</b>
      Start with a Sequential, and drop an LLM into it for each step.
      {canStart && (
        <button type="button" className="plain" onClick={() => setClosed(false)}>
          Show the examples, or import
        </button>
      )}
    </div>
  );
}

function Choices({ examples, onBlank }: { examples: Example[]; onBlank: () => void }) {
  const activity = useStarting((starting) => starting.activity);
  const [isDropping, setDropping] = useState(false);
  const onDragOver = (event: DragEvent) => {
    event.preventDefault();
    setDropping(true);
  };
  const onDrop = (event: DragEvent) => {
    event.preventDefault();
    setDropping(false);
    importFiles(filesFromDrop(event.dataTransfer));
  };
  return (
    <section
      className="start"
      aria-label="Start"
      onDragOver={onDragOver}
      onDragLeave={() => setDropping(false)}
      onDrop={onDrop}
    >
      <fieldset disabled={Boolean(activity)}>
        <h1>Start a workflow</h1>
        <div className="ways">
          <button type="button" className="tile" aria-label="Blank canvas" onClick={onBlank}>
            <b>
              <FilePlus2 size={16} /> Blank canvas
            </b>
            <small>Draw your own, with the nodes in the palette.</small>
          </button>
          <div className="tile drop-zone" data-dropping={isDropping}>
            <b>
              <Upload size={16} /> Import from Dify, Flowise or ADK
            </b>
            <small>Drop an exported app or flow here, or an ADK project's folder.</small>
            <div className="row">
              <Chooser label="Choose files" />
              <Chooser label="Choose a folder" takesFolder />
            </div>
          </div>
        </div>
        <Progress />
        <h2>Or start from an example</h2>
        <ul className="examples">
          {examples.map((example) => (
            <li key={example.name}>
              <ExampleTile example={example} />
            </li>
          ))}
        </ul>
      </fieldset>
    </section>
  );
}

function ExampleTile({ example }: { example: Example }) {
  const { title, description, types } = example;
  return (
    <ActionButton
      className="tile"
      aria-label={title}
      title={description}
      onClick={() => startFromExample(example)}
    >
      <b>{title}</b>
      <small>{description}</small>
      <span className="row">
        {types.slice(0, MAX_ICONS).map((type) => (
          <TypeIcon key={type} type={type} />
        ))}
      </span>
    </ActionButton>
  );
}

function Chooser({ label, takesFolder }: { label: string; takesFolder?: boolean }) {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button type="button" className="plain" onClick={() => input.current?.click()}>
        {label}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        multiple
        {...(takesFolder && { webkitdirectory: "" })}
        onChange={({ target }) => {
          if (target.files?.length) importFiles(filesFromInput(target.files));
          // The same file can then be chosen again, once it has been mended.
          target.value = "";
        }}
      />
    </>
  );
}

const scrollTo = (element: HTMLElement | null) => {
  element?.scrollIntoView({ block: "nearest" });
};

function Progress() {
  const { activity, fault, question } = useStarting();
  if (activity) {
    return (
      <p className="progress" aria-live="polite">
        <LoaderCircle size={16} /> {activity}
      </p>
    );
  }
  if (fault) {
    return (
      <p className="callout" data-severity="error" role="alert" ref={scrollTo}>
        <WithCode text={fault} />
      </p>
    );
  }
  if (!question) return null;
  const { files } = question;
  return (
    <div className="callout" data-severity="warning" role="alert" ref={scrollTo}>
      <p>
        {"choices" in question
          ? "Which of these is the workflow to import?"
          : `Importing ${question.runsCodeOf} runs its Python on this computer, and copies the files that it needs to the canvas's folder. Go on only if you trust it.`}
      </p>
      <div className="row">
        {"choices" in question ? (
          question.choices.map((name) => (
            <ActionButton
              key={name}
              className="plain"
              onClick={() => importSource(files, name, false)}
            >
              {name}
            </ActionButton>
          ))
        ) : (
          <ActionButton
            className="primary"
            onClick={() => importSource(files, question.runsCodeOf, true)}
          >
            Run it and import
          </ActionButton>
        )}
        <button
          type="button"
          className="plain"
          onClick={() => useStarting.setState({ question: undefined })}
        >
          Cancel
        </button>
      </div>
    </div>
  );
}
