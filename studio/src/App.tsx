/** Renders the whole page, or the reason why it cannot be shown. */

import { ReactFlowProvider } from "@xyflow/react";
import { X } from "lucide-react";
import { Component, type ReactNode, useEffect } from "react";
import { Flow } from "./flow/Flow";
import { Banners, Download } from "./panels/Banners";
import { RerunDialog } from "./panels/rerun/RerunDialog";
import { Side } from "./panels/Side";
import { Toolbar } from "./panels/Toolbar";
import { onKeyDown } from "./state/commands";
import { select } from "./state/editor";
import { useFile } from "./state/file";
import { dismiss, useNotice } from "./state/notices";
import { ActionButton, IconButton, WithCode } from "./widgets";

export function App() {
  const fault = useFile((file) => file.fault);
  const isOpen = useFile((file) => file.isOpen);
  if (fault) {
    return (
      <div className="fault" role="alert">
        <h1>This file cannot be drawn</h1>
        <pre>{fault}</pre>
        <p>It has been left as it is, and opens here once it is mended.</p>
      </div>
    );
  }
  if (!isOpen) return null;
  return (
    <ErrorBoundary>
      <Studio />
    </ErrorBoundary>
  );
}

/** Catches a bug in the page, so that unsaved edits can still be downloaded. */
class ErrorBoundary extends Component<{ children: ReactNode }, { error?: string }> {
  override state: { error?: string } = {};

  static getDerivedStateFromError(error: unknown) {
    return { error: String(error) };
  }

  override render() {
    if (!this.state.error) return this.props.children;
    const goBack = () => {
      select([]);
      this.setState({ error: undefined });
    };
    return (
      <div className="fault" role="alert">
        <h1>The studio has met a fault of its own</h1>
        <pre>{this.state.error}</pre>
        <div className="row">
          <button type="button" className="plain" onClick={goBack}>
            Go back
          </button>
          <Download />
        </div>
      </div>
    );
  }
}

function Studio() {
  useEffect(() => {
    addEventListener("keydown", onKeyDown);
    return () => removeEventListener("keydown", onKeyDown);
  }, []);
  return (
    <>
      <Toolbar />
      <Banners />
      <div className="workspace">
        <ReactFlowProvider zIndexMode="manual">
          <Flow />
        </ReactFlowProvider>
        <Side />
        <Notice />
        <RerunDialog />
      </div>
    </>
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
      {notice.action && (
        <ActionButton className="plain" onClick={notice.action.run}>
          {notice.action.label}
        </ActionButton>
      )}
      <IconButton icon={X} label="Dismiss" onClick={dismiss} />
    </div>
  );
}
