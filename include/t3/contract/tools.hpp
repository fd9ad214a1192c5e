#pragma once

// Operations as MCP tools.

#include "t3/contract/operation.hpp"

namespace t3::contract {

/// Stands in a thread's list for all that are not `Listing::Always`.
struct ToolFinder {
  static constexpr Spec spec{.name = "t3_tools",
                             .summary =
                                 "Finds and calls the other tools of t3. Give a query or a name to get "
                                 "their schemas, then name and arguments to call one.",
                             .right = Right::Operate,
                             .agents = Agents::Thread,
                             .isDestructive = true};
  T3_RECORD(Args,
    (std::string, query, rules::trimmed(200, 0).about("Words for what you want to do."), "")
    (std::string, name, rules::trimmed(200, 0), "")
    (std::optional<Json>, arguments, rules::anyObject.about("Calls the named tool. {} if it needs none.")));
  using Result = Json;
};

/// Each with the schemas of its arguments and its result.
Json wholeToolList(const Operations& tools);

/// The common ones, with only what a model needs to call them, and the finder, which names the rest.
Json shortToolList(const Operations& tools);

Result<ToolFinder::Args> readFinderArguments(Json arguments);

/// The best matches with their schemas, and what the other matches do. If none matches, what all do.
Json findTools(const Operations& tools, const ToolFinder::Args& args);

} // namespace t3::contract
