// GitHub's own description of its REST API: it fills in the stand-in's replies, and checks them.

import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import addFormats from "ajv-formats";

const file = new URL("../../node_modules/@octokit/openapi/generated/api.github.com.json", import.meta.url);

/** OpenAPI 3.0 has `nullable` where JSON Schema needs a choice. */
function toJsonSchema(key, value) {
  if (value?.nullable === true) {
    delete value.nullable;
    return { anyOf: [value, { type: "null" }] };
  }
  return (key === "nullable" && value === false) || key === "example" || key === "examples" ? undefined : value;
}

let spec;
let ajv;

function load() {
  spec ??= JSON.parse(readFileSync(file, "utf8"), toJsonSchema);
  ajv ??= addFormats(new Ajv({ strict: false, logger: false, inlineRefs: false, validateSchema: false })).addSchema(
    { components: spec.components },
    "github",
  );
  return spec;
}

const resolve = (node) =>
  node.$ref
    ? node.$ref
        .split("/")
        .slice(1)
        .reduce((at, key) => at[key], load())
    : node;

const blanks = { "date-time": "2020-01-01T00:00:00Z", uri: "https://github.invalid/", email: "a@github.invalid" };

/** `given`, with a blank for every member that the schema requires and it lacks. */
function fill(node, given) {
  const schema = resolve(node);
  const choices = schema.anyOf ?? schema.oneOf;
  if (given === null || (given === undefined && choices?.at(-1).type === "null")) {
    return null;
  }
  if (schema.allOf) {
    return schema.allOf.reduce((value, part) => fill(part, value), given);
  }
  if (choices) {
    const fits = (choice) =>
      resolve(choice).allOf?.some((part) => resolve(part).properties?.type?.enum[0] === given?.type);
    return fill(choices.find(fits) ?? choices[0], given);
  }
  if (schema.type === "array") {
    return (given ?? []).map((element) => fill(schema.items, element));
  }
  if (schema.properties || schema.type === "object") {
    const names = new Set([...(schema.required ?? []), ...Object.keys(given ?? {})]);
    return Object.fromEntries([...names].map((name) => [name, fill(schema.properties?.[name] ?? {}, given?.[name])]));
  }
  return (
    given ?? schema.enum?.[0] ?? { integer: 1, number: 1, boolean: false }[schema.type] ?? blanks[schema.format] ?? "x"
  );
}

const validators = new Map();

function assertFits(key, schema, value) {
  if (!validators.has(key)) {
    validators.set(key, ajv.compile(JSON.parse(JSON.stringify(schema).replaceAll('"#/', '"github#/'))));
  }
  const validate = validators.get(key);
  assert.ok(validate(value), `${key}: ${ajv.errorsText(validate.errors)}`);
}

function assertKnown(given, known, template) {
  assert.deepEqual(given.filter((name) => !known.includes(name)), [], `Unknown parameters of ${template}`);
}

/** The whole reply to a request for this path template. Throws if it, or the request, is not as GitHub describes. */
export function replyOf(template, query, given, { method = "get", body, status = 200 } = {}) {
  const operation = load().paths[template][method];
  assertKnown([...query.keys()], (operation.parameters ?? []).map((parameter) => resolve(parameter).name), template);
  if (body) {
    const { schema } = operation.requestBody.content["application/json"];
    assertKnown(Object.keys(body), Object.keys((schema.anyOf?.[0] ?? schema).properties), template);
    assertFits(`The body of ${method} ${template}`, schema, body);
  }
  const { content } = resolve(operation.responses[status]);
  const reply = content && fill(content["application/json"].schema, given);
  if (content) {
    assertFits(`${method} ${template} ${status}`, content["application/json"].schema, reply);
  }
  return reply;
}
