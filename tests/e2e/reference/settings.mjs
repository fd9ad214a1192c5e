// The manual's table of settings, from their JSON Schema.

const code = (value) => `\`${typeof value === "string" ? value : JSON.stringify(value)}\``;

function valuesOf({ enum: choices, type, items, minimum }) {
  if (choices) {
    return choices.filter((choice) => choice !== null).map(code).join(", ");
  }
  const types = [type].flat().filter((name) => name !== "null").join(" or ");
  if (items) {
    return items.enum ? `list of ${valuesOf(items)}` : `list of ${items.type}s`;
  }
  return types === "integer" ? `integer from ${minimum}` : types;
}

function rowsOf({ properties = {}, required = [], items, additionalProperties }, path) {
  if (items || additionalProperties) {
    return items ? rowsOf(items, `${path}[]`) : rowsOf(additionalProperties, `${path}.<name>`);
  }
  return Object.entries(properties).flatMap(([name, schema]) => {
    const key = path ? `${path}.${name}` : name;
    const usual = required.includes(name) ? "required" : "default" in schema ? code(schema.default) : "";
    const cells = [code(key), valuesOf(schema), usual, schema["x-perProject"] ? "yes" : "", schema.description];
    // A project's keys are those that the table has already.
    return [`| ${cells.join(" | ")} |\n`, ...(key === "projectSettingsOverrides" ? [] : rowsOf(schema, key))];
  });
}

export const settingsPage = (schema) => `# Settings reference

This page is generated from \`t3 call settings_schema\`.
[Settings](settings.md) says where the file is and how it is read.
A key with no default is not set, or is an empty list.

| Key | Values | Default | Per project | Meaning |
|---|---|---|---|---|
${rowsOf(schema, "").join("")}`;
