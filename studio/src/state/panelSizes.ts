/** Holds the sizes that the user has given the panels, which the browser remembers. */
import { create } from "zustand";
import { persist } from "zustand/middleware";

/** What the user has not chosen is left out, and follows the size of the window. */
interface PanelSizes {
  inspectorWidth?: number;
  runsWidth?: number;
  codeHeight?: number;
  isCodeOpen?: boolean;
}

/** In a window that is shorter than this, the form needs all of the panel's height. */
const MIN_HEIGHT_FOR_CODE = 860;

export const usePanelSizes = create<PanelSizes>()(persist(() => ({}), { name: "panel-sizes" }));

export function useIsCodeOpen(): boolean {
  return usePanelSizes((sizes) => sizes.isCodeOpen) ?? innerHeight >= MIN_HEIGHT_FOR_CODE;
}
