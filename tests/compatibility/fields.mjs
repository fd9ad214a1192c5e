// A result's fields, as lines like "threads[].title: string", which a later version must keep.

/** Members of a list that these tell apart have fields of their own. */
const tags = ["kind", "type"];
const isId = (key) => /^[0-9a-f]{8}-/.test(key);

function linesOfValue(value, path) {
  if (Array.isArray(value)) {
    const tagOf = (member) => tags.map((tag) => member?.[tag]).find((tag) => typeof tag === "string") ?? "";
    const members = value.flatMap((member) => linesOfValue(member, `${path}[${tagOf(member?.event ?? member)}]`));
    return [`${path}: array`, ...members];
  }
  if (value === null || value === undefined) {
    return [`${path}: null`];
  }
  const members = typeof value === "object" ? Object.entries(value) : [];
  return [
    `${path}: ${typeof value}`,
    ...members.flatMap(([key, member]) => linesOfValue(member, `${path}.${isId(key) ? "<id>" : key}`)),
  ];
}

function linesOfSchema(schema, path) {
  const types = [schema.type ?? schema.anyOf?.map(({ type }) => type) ?? "any"].flat().sort();
  return [
    `${path}: ${types.join(" or ")}`,
    ...(schema.required ?? []).map((key) => `${path}.${key}: always there`),
    ...[schema, ...(schema.anyOf ?? [])].flatMap(({ items, properties = {} }) => [
      ...(items ? linesOfSchema(items, `${path}[]`) : []),
      ...Object.entries(properties).flatMap(([key, member]) => linesOfSchema(member, `${path}.${key}`)),
    ]),
  ];
}

export const sortedOnce = (lines) => [...new Set(lines)].sort();
export const fieldsOfValue = (value) => sortedOnce(linesOfValue(value, ""));
export const fieldsOfSchema = (schema) => sortedOnce(linesOfSchema(schema, ""));

/** One line for each field that is gone or has another type. One that was null may have got a value. */
export function lostFields(old, now) {
  return Object.entries(old).flatMap(([name, lines]) => {
    const has = new Set((now[name] ?? []).flatMap((line) => [line, line.replace(/: \w+$/, ": null")]));
    return lines.filter((line) => !has.has(line)).map((line) => `${name} has lost ${line}`);
  });
}
