// Finds what a newer surface refuses that an older one took. A surface maps names to JSON Schemas of arguments.

import { isDeepStrictEqual } from "node:util";

const typesOf = ({ type }) => [type ?? []].flat().flatMap((name) => (name === "number" ? [name, "integer"] : [name]));
const lacking = (wanted, offered) => wanted.filter((value) => !offered.some((each) => isDeepStrictEqual(each, value)));

/** Whether the keyword, which `now` has, refuses more than `old` did. One that is not known must stay as it was. */
function isStricter(keyword, old, now) {
  if (["properties", "items", "default"].includes(keyword)) {
    return false;
  }
  if (keyword === "required") {
    return lacking(now.required, old.required ?? []).length > 0;
  }
  if (!(keyword in old)) {
    return true;
  }
  switch (keyword.replace(/^(min|max).*/, "$1")) {
    case "type": return lacking(typesOf(old), typesOf(now)).length > 0;
    case "enum": return lacking(old.enum, now.enum).length > 0;
    case "min": return now[keyword] > old[keyword];
    case "max": return now[keyword] < old[keyword];
    case "anyOf":
    case "oneOf": return old[keyword].some((was) => now[keyword].every((is) => narrowings(was, is, "").length > 0));
    default: return !isDeepStrictEqual(old[keyword], now[keyword]);
  }
}

function narrowings(old, now, path) {
  if (now === undefined) {
    return [`${path} was removed`];
  }
  const change = (keyword) => `${keyword} was ${JSON.stringify(old[keyword])}, and is ${JSON.stringify(now[keyword])}`;
  return [
    ...Object.keys(now).filter((keyword) => isStricter(keyword, old, now)).map((word) => `${path}: ${change(word)}`),
    ...(now.items ? narrowings(old.items ?? {}, now.items, `${path}[]`) : []),
    ...Object.entries(old.properties ?? {}).flatMap(([name, schema]) =>
      narrowings(schema, now.properties?.[name], `${path}.${name}`)),
  ];
}

/** One line for each removal or narrowing. */
export const breaks = (old, now) => Object.keys(old).flatMap((name) => narrowings(old[name], now[name], name));
