import "@xyflow/react/dist/style.css";
import "./styles/base.css";
import "./styles/shell.css";
import "./styles/flow.css";
import "./styles/forms.css";
import "./styles/panels.css";
import "./styles/problems.css";
import "./styles/chat.css";
import "./styles/saving.css";
import { createRoot } from "react-dom/client";
import { App } from "./App";
import { startDrafts } from "./state/drafts";
import { open } from "./state/file";
import { guardDoubleClicks } from "./widgets";

guardDoubleClicks();
createRoot(document.getElementById("studio") as HTMLElement).render(<App />);
open(startDrafts);
