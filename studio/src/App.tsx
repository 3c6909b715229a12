import { ReactFlowProvider } from "@xyflow/react";
import { X } from "lucide-react";
import { useEffect } from "react";
import { Board } from "./board/Board";
import { Side } from "./panels/Side";
import { Toolbar } from "./panels/Toolbar";
import { onKeyDown } from "./state/commands";
import { giveWay, save, useFile } from "./state/file";
import { dismiss, useNotice } from "./state/notices";
import { IconButton, WithCode } from "./widgets";

export function App() {
  const fault = useFile((file) => file.fault);
  const isOpen = useFile((file) => file.isOpen);
  if (!fault) return isOpen && <Studio />;
  return (
    <div className="fault" role="alert">
      <h1>This file cannot be drawn</h1>
      <pre>{fault}</pre>
      <p>It has been left as it is, and opens here once it is mended.</p>
    </div>
  );
}

function Studio() {
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
  return (
    <>
      <Toolbar />
      <Banner />
      <div className="workspace">
        <ReactFlowProvider zIndexMode="manual">
          <Board />
        </ReactFlowProvider>
        <Side />
      </div>
      <Notice />
    </>
  );
}

function Banner() {
  const { file, rival, isConnected } = useFile();
  if (!isConnected) {
    return (
      <div className="banner" role="alert">
        <WithCode text="`canvasc studio` has stopped, so nothing is checked or saved." />
      </div>
    );
  }
  if (rival === undefined) return null;
  return (
    <div className="banner" role="alert">
      <span className="wide">
        {file} has changed on disk, and you have unsaved changes. The version that you do not choose
        is kept beside it.
      </span>
      <button type="button" className="plain" onClick={() => save(true)}>
        Save mine
      </button>
      <button type="button" className="plain" onClick={giveWay}>
        Open theirs
      </button>
    </div>
  );
}

function Notice() {
  const { notice } = useNotice();
  if (!notice) return null;
  return (
    <div className="notice" role="alert" data-kind={notice.kind}>
      <span>
        <WithCode text={notice.text} />
      </span>
      <IconButton icon={X} label="Dismiss" onClick={dismiss} />
    </div>
  );
}
