#pragma once

// Structs whose members are declared once, with their rules. Each has a table of them, from which come its
// JSON and its JSON Schema. The code that reads the tables is shared, so a record is cheap to compile.

#include "t3/base/codec.hpp"

#include <cstddef>
#include <span>
#include <typeinfo>

namespace t3 {

/// What the command line makes of the word that is typed for a member.
enum class Typed {
  Plain,
  /// Like "90s", for a number of milliseconds.
  Duration,
  /// The word, or stdin for "-".
  Text,
  /// The same for a prompt.
  Message,
  /// What the file holds, or stdin for "-".
  File,
  /// Made absolute.
  Path,
  /// A project's id or a path inside it, for its id.
  Project,
};

/// What is said of a member besides its type. Rules on text or numbers reach into lists.
struct Rules {
  std::string_view help;
  /// Its name in JSON, where C++ cannot have that.
  std::string_view key;
  std::span<const std::string_view> choices;
  std::optional<std::int64_t> minLength, maxLength, minimum, maximum, minItems, maxItems, ceiling;
  /// Its members count as those of the record that holds it.
  bool isInlined = false;
  bool isObject = false;
  /// On the command line: "--stat", "--[no-]resume", "-m,--message TEXT", "thread" or "[project]".
  std::string_view usage;
  /// There, instead of `help`.
  std::string_view usageHelp;
  /// The environment variable that stands in for the flag.
  std::string_view variable;
  Typed typed = Typed::Plain;

  template <class Member, class Value>
  [[nodiscard]] constexpr Rules with(Member Rules::* rule, Value value) const {
    Rules changed = *this;
    changed.*rule = value;
    return changed;
  }

  [[nodiscard]] constexpr Rules about(std::string_view text) const { return with(&Rules::help, text); }
  [[nodiscard]] constexpr Rules named(std::string_view name) const { return with(&Rules::key, name); }
  [[nodiscard]] constexpr Rules oneOf(std::span<const std::string_view> names) const {
    return with(&Rules::choices, names);
  }
  [[nodiscard]] constexpr Rules upTo(std::int64_t most) const { return with(&Rules::maximum, most); }
  /// A greater number is not refused, and counts as this one.
  [[nodiscard]] constexpr Rules clampedTo(std::int64_t most) const { return with(&Rules::ceiling, most); }
  [[nodiscard]] constexpr Rules entries(std::int64_t fewest, std::int64_t most) const {
    return with(&Rules::minItems, fewest).with(&Rules::maxItems, most);
  }
  /// A flag without a value gives the opposite of the member's default.
  [[nodiscard]] constexpr Rules flag(std::string_view form, std::string_view text = {}) const {
    return with(&Rules::usage, form).with(&Rules::usageHelp, text);
  }
  /// Positional arguments come in the order of their members. One in brackets may be left out.
  [[nodiscard]] constexpr Rules argument(std::string_view name, std::string_view text = {}) const {
    return flag(name, text);
  }
  [[nodiscard]] constexpr Rules orVariable(std::string_view name) const {
    return with(&Rules::variable, name);
  }
  [[nodiscard]] constexpr Rules as(Typed kind) const { return with(&Rules::typed, kind); }
};

namespace rules {

constexpr Rules about(std::string_view help) {
  return {.help = help};
}
/// Text that is trimmed, and then has so many characters.
constexpr Rules trimmed(std::int64_t most = 4096, std::int64_t fewest = 1) {
  return {.minLength = fewest, .maxLength = most};
}
constexpr Rules atLeast(std::int64_t least) {
  return {.minimum = least};
}
constexpr Rules flag(std::string_view form, std::string_view help) {
  return Rules().flag(form, help);
}
constexpr Rules argument(std::string_view name, std::string_view help) {
  return Rules().argument(name, help);
}
inline constexpr Rules any;
inline constexpr Rules inlined{.isInlined = true};
/// For a `Json` member.
inline constexpr Rules anyObject{.isObject = true};

} // namespace rules

namespace codec {

/// How one JSON Schema is being made.
struct SchemaWalk {
  /// Of a result, all that is not optional is required. Of arguments, what also has no default.
  bool isResult = false;
  /// Each struct and enum gets its name as its `title`.
  bool withTitles = false;
  /// The records around this place. One that holds itself is described only once.
  std::vector<const RecordType*> open;
};

enum class Presence {
  Always,
  /// Left out when empty.
  Optional,
  /// A flag, a list or a null: always in a result, and needless as an argument.
  EmptyByDefault,
};

struct FieldType {
  Presence presence;
  /// Nothing if it is to be left out.
  std::optional<Json> (*encode)(const void* value);
  bool (*read)(const Json& json, void* out, Mismatch& mismatch);
  Json (*schema)(const Rules& rules, SchemaWalk& walk);
  /// Whether null says something else than absence.
  bool readsNull;
  /// Gives null unless it is a record.
  const RecordType* (*record)();
};

struct Field {
  std::string_view name;
  const FieldType* type;
  std::size_t offset;
  Rules rules;
  bool hasDefault;

  [[nodiscard]] std::string_view key() const { return rules.key.empty() ? name : rules.key; }
};

struct RecordType {
  const std::type_info* type;
  std::span<const Field> fields;
  Json (*defaults)();
};

Json scalarSchema(std::string_view type, const Rules& rules);
Json nullableSchema(Json schema);
Json arraySchema(Json element, const Rules& rules);
Json mapSchema(Json element, const SchemaWalk& walk);
Json eitherSchema(std::vector<Json> cases);
Json titledSchema(Json schema, const std::type_info& type, const SchemaWalk& walk);
Json structSchema(const std::type_info& type, std::string_view tag, const SchemaWalk& walk);
void addMember(Json& schema, std::string_view name, Json member, bool isRequired);
Json recordSchema(const RecordType& type, SchemaWalk& walk);
Json encodeArguments(const RecordType& type, const void* value);

template <class T>
Json schemaOf(const Rules& rules, SchemaWalk& walk) {
  if constexpr (std::is_same_v<T, Json>) {
    return scalarSchema(rules.isObject ? "object" : "", rules);
  } else if constexpr (std::is_arithmetic_v<T>) {
    return scalarSchema(std::is_same_v<T, bool> ? "boolean"
                        : std::is_integral_v<T> ? "integer"
                                                : "number",
                        rules);
  } else if constexpr (std::is_same_v<T, std::string> || std::is_same_v<T, Time> || isA<T, Id>) {
    return scalarSchema("string", rules);
  } else if constexpr (NamedEnum<T>) {
    static constexpr auto names = enumNames(T{});
    return rules.choices.empty() ? titledSchema(scalarSchema("string", rules.oneOf(names)), typeid(T), walk)
                                 : scalarSchema("string", rules);
  } else if constexpr (isA<T, std::optional>) {
    return schemaOf<typename T::value_type>(rules, walk);
  } else if constexpr (isA<T, Nullable>) {
    return nullableSchema(schemaOf<typename T::value_type>(rules, walk));
  } else if constexpr (isA<T, std::vector>) {
    return arraySchema(schemaOf<typename T::value_type>(rules, walk), rules);
  } else if constexpr (isA<T, std::map>) {
    return mapSchema(schemaOf<typename T::mapped_type>({}, walk), walk);
  } else if constexpr (isA<T, std::variant>) {
    return [&]<class... Cases>(std::variant<Cases...>*) {
      return eitherSchema({schemaOf<Cases>({}, walk)...});
    }(static_cast<T*>(nullptr));
  } else if constexpr (Record<T>) {
    return recordSchema(T::describe(), walk);
  } else {
    std::string_view tag;
    if constexpr (Tagged<T>) {
      tag = T::type;
    }
    Json schema = structSchema(typeid(T), tag, walk);
    boost::mp11::mp_for_each<Members<T>>([&](auto field) {
      using Member = std::remove_cvref_t<decltype(std::declval<T>().*field.pointer)>;
      addMember(schema, field.name, schemaOf<Member>({}, walk), walk.isResult && !isA<Member, std::optional>);
    });
    return schema;
  }
}

template <class T>
std::optional<Json> encodeField(const void* value) {
  const T& held = *static_cast<const T*>(value);
  if constexpr (isA<T, std::optional>) {
    if (!held) {
      return std::nullopt;
    }
  }
  return std::optional<Json>(std::in_place, encode(held));
}

template <class T>
bool readField(const Json& json, void* out, Mismatch& mismatch) {
  return read(json, *static_cast<T*>(out), mismatch);
}

template <class T>
const RecordType* recordOf() {
  if constexpr (Record<T>) {
    return &T::describe();
  }
  return nullptr;
}

template <class T>
inline constexpr FieldType fieldType{isA<T, std::optional> ? Presence::Optional
                                     : std::is_same_v<T, bool> || isA<T, std::vector> || isA<T, std::map> ||
                                             isA<T, Nullable>
                                         ? Presence::EmptyByDefault
                                         : Presence::Always,
                                     encodeField<T>,
                                     readField<T>,
                                     schemaOf<T>,
                                     isPatch<T>,
                                     recordOf<T>};

template <class T>
Json defaultsOf() {
  return encode(T{});
}

} // namespace codec

/// The members that are required, or differ from their defaults.
template <codec::Record T>
Json encodeArguments(const T& args) {
  return codec::encodeArguments(T::describe(), &args);
}

/// A change to a value that can be null: absent leaves it, and null clears it.
template <class T>
using Patch = std::optional<Nullable<T>>;

template <class T>
using Map = std::map<std::string, T>;

} // namespace t3

// NOLINTBEGIN(bugprone-macro-parentheses): the arguments are types and declared names.
/// Declares a struct. Its table is a template, so only the files that use it compile it. Each member is
/// `(type, name)`, `(type, name, rules)` or `(type, name, rules, default)`.
#define T3_RECORD(Name, members)                                                                             \
  struct Name {                                                                                              \
    T3_RECORD_END(T3_MEMBER_A members)                                                                       \
    template <class Self = Name>                                                                             \
    static const ::t3::codec::RecordType& describe() {                                                       \
      static constexpr auto all = std::to_array<::t3::codec::Field>({T3_RECORD_END(T3_FIELD_A members)});    \
      static constexpr ::t3::codec::RecordType record{&typeid(Self), all, ::t3::codec::defaultsOf<Self>};    \
      return record;                                                                                         \
    }                                                                                                        \
  }

// A and B take turns along the members, and the one that is left over is joined to _END.
#define T3_RECORD_END(...) T3_RECORD_JOIN(__VA_ARGS__)
#define T3_RECORD_JOIN(...) __VA_ARGS__##_END
#define T3_MEMBER_A(Type, name, ...)                                                                         \
  Type name{T3_MEMBER_DEFAULT(__VA_ARGS__)};                                                                 \
  T3_MEMBER_B
#define T3_MEMBER_B(Type, name, ...)                                                                         \
  Type name{T3_MEMBER_DEFAULT(__VA_ARGS__)};                                                                 \
  T3_MEMBER_A
#define T3_MEMBER_DEFAULT(rules, ...) __VA_ARGS__
#define T3_MEMBER_A_END
#define T3_MEMBER_B_END
#define T3_FIELD_A(Type, name, ...)                                                                          \
  {#name, &::t3::codec::fieldType<Type>, offsetof(Self, name), T3_FIELD_RULES(__VA_ARGS__)}, T3_FIELD_B
#define T3_FIELD_B(Type, name, ...)                                                                          \
  {#name, &::t3::codec::fieldType<Type>, offsetof(Self, name), T3_FIELD_RULES(__VA_ARGS__)}, T3_FIELD_A
#define T3_FIELD_RULES(rules, ...) ::t3::Rules(rules), false __VA_OPT__(|| true)
#define T3_FIELD_A_END
#define T3_FIELD_B_END
// NOLINTEND(bugprone-macro-parentheses)
