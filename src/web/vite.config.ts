import { defineConfig } from "vite";

export default defineConfig({
  build: {
    target: ["chrome123", "firefox128", "safari17.5"],
    // The Content-Security-Policy allows no data: fonts.
    assetsInlineLimit: 0,
    modulePreload: { polyfill: false },
    rolldownOptions: {
      // One request for all that the first screen needs compresses better than many small ones.
      output: { codeSplitting: { groups: [{ name: "app", tags: ["$initial"] }] } },
    },
  },
});
