import { readFileSync } from "node:fs";
import { defineConfig, type Plugin } from "vite";

// The list of licences covers scripts only.
const fontLicence: Plugin = {
  name: "font-licence",
  generateBundle() {
    const source = readFileSync("node_modules/@fontsource-variable/inter/LICENSE");
    this.emitFile({ type: "asset", fileName: "assets/inter-license.txt", source });
  },
};

export default defineConfig({
  plugins: [fontLicence],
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
