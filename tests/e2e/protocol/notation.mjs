// The strictest reading of the protocol's field notation, as Effect schemas.

import { Schema } from "effect";

export const name = Schema.String.check(Schema.isNonEmpty(), Schema.isTrimmed());
export const str = Schema.String;
export const bool = Schema.Boolean;
export const any = Schema.Json;
export const int = Schema.Int.check(Schema.isGreaterThanOrEqualTo(0));
export const pos = Schema.Int.check(Schema.isGreaterThanOrEqualTo(1));
export const time = Schema.String.check(Schema.isPattern(/^\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d\.\d{3}Z$/));
export const list = Schema.Array;
export const exactly = Schema.Literal;

/** A closed enum, from words with spaces between them. */
export const oneOf = (words) => Schema.Literals(words.trim().split(/\s+/));

/** Fields of one type, from keys with spaces between them. */
export const all = (type, keys) => Object.fromEntries(keys.trim().split(/\s+/).map((key) => [key, type]));
export const names = (keys) => all(name, keys);
export const times = (keys) => all(time, keys);

/** A key that ends in `~` must be present and may be null. One that ends in `?` may be absent, and is never null. */
export function record(fields) {
  const field = ([key, type]) => {
    const mark = { "~": Schema.NullOr, "?": Schema.optionalKey }[key.at(-1)];
    return mark ? [key.slice(0, -1), mark(type)] : [key, type];
  };
  return Schema.Struct(Object.fromEntries(Object.entries(fields).map(field)));
}

/** A closed union. Each key of `cases` lists the values of `tag` that have those fields. */
export function variants(tag, cases, common = {}) {
  const member = ([values, fields]) => record({ [tag]: oneOf(values), ...common, ...fields });
  return Schema.Union(Object.entries(cases).map(member));
}

export const decode = (schema, value) => Schema.decodeUnknownSync(schema)(value);
