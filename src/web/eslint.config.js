import js from "@eslint/js";
import ts from "typescript-eslint";

export default ts.config(
  { ignores: ["dist"] },
  js.configs.recommended,
  { rules: { curly: "error", eqeqeq: "error", "max-len": ["error", 120] } },
  {
    files: ["src/**/*.{ts,tsx}"],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      // Untrusted text reaches the page as markup only through text/SafeHtml.tsx.
      "no-restricted-syntax": [
        "error",
        { selector: "JSXAttribute[name.name='dangerouslySetInnerHTML']", message: "Use SafeHtml." },
        { selector: "MemberExpression[property.name=/^(inner|outer)HTML$/]", message: "Use SafeHtml." },
      ],
    },
  },
  { files: ["public/sw.js"], languageOptions: { globals: { self: false, caches: false, fetch: false, URL: false } } },
);
