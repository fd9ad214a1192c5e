import js from "@eslint/js";
import globals from "globals";

export default [
  js.configs.recommended,
  {
    // The newest syntax that Node 18 runs.
    languageOptions: { ecmaVersion: 2022, globals: globals.nodeBuiltin },
    rules: {
      curly: "error",
      eqeqeq: "error",
      "max-len": ["error", 120],
      "no-shadow": "error",
      "no-var": "error",
      "prefer-const": "error",
    },
  },
];
