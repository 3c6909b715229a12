import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";

export default defineConfig({
  plugins: [react()],
  build: {
    outDir: "../compiler/canvasc/server/studio/page",
    emptyOutDir: true,
    license: { fileName: "licenses.txt" },
    // The first browsers that have `light-dark()`.
    target: ["chrome123", "firefox120", "safari17.5"],
    chunkSizeWarningLimit: 1000,
    // The server writes the page itself, as each address in it needs the token.
    rolldownOptions: {
      checks: { moduleLevelDirective: false },
      input: "src/main.tsx",
      output: { entryFileNames: "studio.js", assetFileNames: "studio[extname]" },
    },
  },
});
