#pragma once

// Pieces of agent events that read the same for every provider.

#include "t3/base/json.hpp"
#include "t3/drivers/driver.hpp"

namespace t3::drivers {

/// A text that did not come in deltas. An empty one gives no item.
void emitWholeText(const std::string& key, core::TextKind kind, std::string text, Output& out);

/// A string as it is, or the texts of an array of strings and `{text}` blocks.
std::string joinedText(const Json& content, std::string_view separator = "\n");

/// Every line of `text` behind `sign`, as in a diff.
std::string signedLines(char sign, std::string_view text);

/// Counts the lines of a diff that has no file header.
core::FileChange fileChangeOf(std::string fileName, std::string_view diff);

/// The one to-do list of a turn. It stays open while a step is left.
core::ItemUpdated todoUpdate(std::vector<core::TodoStep> steps);
std::vector<core::TodoStep> stepsOf(const Json& entries, std::string_view textKey = "content");
core::StepStatus stepStatusOf(std::string_view name);

/// From `{id?, header, question, options: [{label, description}], multiSelect?}` objects. One without
/// an id gets its position, from 1.
std::vector<core::Question> questionsOf(const Json& questions);

/// Zero if it is missing, and small enough to add up.
std::int64_t tokensAt(const Json& object, std::string_view key);

/// Nothing if it is missing or negative.
std::optional<double> amountAt(const Json& object, std::string_view key);

/// The strings in an array, or in the member `key` of its objects.
std::vector<std::string> wordsIn(const Json& array, std::string_view key = {});

/// One short line, for a title.
std::string asLabel(std::string_view text);

/// From seconds since 1970.
std::optional<Time> unixTimeAt(const Json& object, std::string_view key);

/// A provider's own words as one short sentence of a message.
std::string asSentence(std::string_view text);

/// The `timestamp` of a transcript's line, if that is a JSON object of this `type` and no subagent's.
std::optional<Time> timeOfRow(std::string_view line, std::string_view type);

/// `phrases` are in lower case.
bool mentionsAny(std::string_view text, std::initializer_list<std::string_view> phrases);

enum class LimitKind {
  /// Too many requests at once. It passes within minutes.
  Rate,
  /// An allowance for some hours or days is spent.
  Window,
  /// Waiting is of no use.
  Credit
};

/// From the words of a refusal that is known to be for some limit. Providers answer all three with 429.
LimitKind limitKindOf(std::string_view words);

/// A limit whose end is known is a window, whatever `kind` says.
core::Failure limitFailure(std::string_view provider, LimitKind kind, std::string_view words,
                           std::optional<Time> resetAt = {});

core::Failure blockedByHook(std::string_view provider, std::string_view reason);

} // namespace t3::drivers
