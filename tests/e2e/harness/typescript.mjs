// The app's types of the operations, from the OpenAPI document with titles.

const width = 120;

/** Breaks a declaration between members or cases. */
function wrap(declaration, indent = "") {
  const lines = [indent];
  for (const part of declaration.split(/(?<=;) |(?<=") (?=\|)/)) {
    if (lines.at(-1).trim() && lines.at(-1).length + part.length >= width) {
      lines.push(`${indent}  ${part}`);
    } else {
      lines.push(`${lines.at(-1).trim() ? `${lines.pop()} ` : lines.pop()}${part}`);
    }
  }
  return lines.join("\n");
}

/** The structs and enums that have a name. One that differs from the first of its name stays in its place. */
class Types {
  named = new Map();
  #open = new Set();

  of(schema) {
    const kinds = [schema.type ?? []].flat();
    const own = this.#declared(schema, kinds.filter((kind) => kind !== "null"));
    return kinds.includes("null") ? `${own} | null` : own;
  }

  #declared(schema, kinds) {
    const { title } = schema;
    if (!title || /(Args|Result|^Nothing)$/.test(title)) {
      return this.#spelt(schema, kinds);
    }
    if (this.#open.has(title)) {
      return title;
    }
    this.#open.add(title);
    const body = this.#spelt(schema, kinds);
    this.#open.delete(title);
    this.named.set(title, this.named.get(title) ?? body);
    return this.named.get(title) === body ? title : body;
  }

  #spelt(schema, kinds) {
    const cases = schema.anyOf?.map((each) => this.of(each))
      ?? schema.enum?.filter((name) => name !== null).map((name) => JSON.stringify(name))
      ?? kinds.map((kind) => this.#ofKind(kind, schema));
    return cases.join(" | ") || "unknown";
  }

  #ofKind(kind, { items = {}, properties, required = [], additionalProperties }) {
    if (kind === "array") {
      const element = this.of(items);
      return /^\w+$|^\{.*\}$/.test(element) ? `${element}[]` : `(${element})[]`;
    }
    if (kind !== "object") {
      return kind === "integer" ? "number" : kind;
    }
    if (!properties) {
      return additionalProperties ? `Record<string, ${this.of(additionalProperties)}>` : "object";
    }
    const members = Object.entries(properties)
      .map(([name, member]) => `${name}${required.includes(name) ? "" : "?"}: ${this.of(member)}`);
    return members.length > 0 ? `{ ${members.join("; ")} }` : "Record<string, never>";
  }
}

/** Any result may have warnings, which the app's `ResultOf` says once. */
function withoutWarnings(result) {
  const members = Object.entries(result.properties)
    .filter(([name]) => name !== "warnings" || result.required?.includes(name));
  return { ...result, properties: members.length > 0 ? Object.fromEntries(members) : undefined };
}

export function typeScriptOf(api) {
  const schemaIn = ({ content }) => content["application/json"].schema;
  const methods = [
    ...Object.values(api.paths).map(({ post }) =>
      [`t3d.${post.operationId}`, schemaIn(post.requestBody), schemaIn(post.responses[200])]),
    ...api["x-t3d-socket-methods"].map((name) =>
      [name, api["x-t3d-socket-arguments"][name], api["x-t3d-socket-results"][name]]),
  ];
  const types = new Types();
  const table = (schemaOf) => methods.map((method) => wrap(`"${method[0]}": ${types.of(schemaOf(method))};`, "  "));
  const results = table(([, , result]) => withoutWarnings(result));
  const args = table(([, schema]) => schema);
  return [
    "// Generated from include/t3/contract by `T3_UPDATE_TABLE=1 tests/run reference`. Do not edit.\n",
    ...[...types.named.keys()].sort().map((name) => wrap(`export type ${name} = ${types.named.get(name)};`)),
    "\nexport interface Arguments {", ...args, "}",
    "\nexport interface Results {", ...results, "}\n",
  ].join("\n");
}
