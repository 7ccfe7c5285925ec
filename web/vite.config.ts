import { defineConfig } from "vite";

export default defineConfig({
  build: {
    outDir: "../collector/static",
    emptyOutDir: true,
    // The bundle drops comments, and the libraries' licences must travel with it.
    license: { fileName: "assets/licenses.md" },
    chunkSizeWarningLimit: 800,
    rolldownOptions: {
      // Libraries say "use client" for servers that render React; there is none here.
      onwarn: (warning, warn) => warning.code === "MODULE_LEVEL_DIRECTIVE" || warn(warning),
    },
  },
});
