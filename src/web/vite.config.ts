import { defineConfig, type Plugin } from "vite";

/** Each part of an icon has a random key, which nothing needs and which does not compress. */
const withoutIconKeys: Plugin = {
  name: "without-icon-keys",
  transform: {
    filter: { id: /lucide-preact.*\/icons\// },
    handler: (code) => code.replace(/,\s*key: "\w+"/g, ""),
  },
};

export default defineConfig({
  plugins: [withoutIconKeys],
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
