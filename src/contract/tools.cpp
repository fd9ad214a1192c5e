#include "t3/contract/tools.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/validation.hpp"

#include <fmt/format.h>

#include <algorithm>

namespace t3::contract {
namespace {

constexpr std::size_t maxFoundSchemas = 4;

std::string_view descriptionOf(const Operation& tool) {
  return tool.forModels.empty() ? tool.summary : tool.forModels;
}

/// A model seldom meets a bound, and the error names it.
Json withoutBounds(Json schema) {
  for (const char* bound : {"minLength", "maxLength", "minimum", "maximum", "minItems", "maxItems"}) {
    if (member(schema, bound).is_number()) {
      schema.erase(bound);
    }
  }
  for (auto inner = schema.begin(); schema.is_structured() && inner != schema.end(); ++inner) {
    *inner = withoutBounds(std::move(*inner));
  }
  return schema;
}

Json describeTool(const Operation& tool, Json inputSchema) {
  return {{"name", tool.name},
          {"description", descriptionOf(tool)},
          {"inputSchema", std::move(inputSchema)},
          {"annotations",
           {{"readOnlyHint", tool.onlyReads()},
            {"destructiveHint", tool.isDestructive},
            {"openWorldHint", !tool.onlyReads()}}}};
}

/// A word counts twice in the name. The shortest words are in every description, and do not count.
int relevance(const Operation& tool, const std::vector<std::string_view>& words) {
  const std::string description = lowerAscii(descriptionOf(tool));
  int score = 0;
  for (const std::string_view word : words) {
    if (word.size() > 2) {
      score += (tool.name.contains(word) ? 2 : 0) + (description.contains(word) ? 1 : 0);
    }
  }
  return score;
}

} // namespace

Json wholeToolList(const Operations& tools) {
  Json list = Json::array();
  for (const Operation* tool : tools) {
    list.push_back(describeTool(*tool, tool->argumentSchema()));
    list.back()["outputSchema"] = tool->resultSchema();
  }
  return list;
}

Json shortToolList(const Operations& tools) {
  Json list = Json::array();
  std::vector<std::string_view> others;
  for (const Operation* tool : tools) {
    if (tool->listing == Listing::Always) {
      list.push_back(describeTool(*tool, withoutBounds(tool->argumentSchema())));
    } else {
      others.push_back(tool->name);
    }
  }
  const Operation finder = operationOf<ToolFinder>();
  list.push_back(describeTool(finder, withoutBounds(finder.argumentSchema())));
  list.back()["description"] = fmt::format("{} They are: {}.", finder.summary, fmt::join(others, ", "));
  return list;
}

Result<ToolFinder::Args> readFinderArguments(Json arguments) {
  const Json& schema = operationOf<ToolFinder>().argumentSchema();
  T3_TRY(validate(schema, arguments));
  for (const auto& entry : arguments.items()) {
    if (!schema["properties"].contains(entry.key())) {
      return invalid("There is no argument {}. Put the tool's own arguments in `arguments`.",
                     ellipsize(oneLine(entry.key()), 80));
    }
  }
  T3_LET(args, decode<ToolFinder::Args>(arguments));
  if (args.arguments && (args.name.empty() || !args.query.empty())) {
    return invalid("A call takes name and arguments, and no query. To search, leave arguments out.");
  }
  return std::move(args);
}

Json findTools(const Operations& tools, const ToolFinder::Args& args) {
  std::string text = lowerAscii(oneLine(args.name + " " + args.query));
  std::ranges::replace(text, ',', ' ');
  const std::vector<std::string_view> words = split(text, ' ');
  Operations matches = tools;
  std::erase_if(matches, [&](const Operation* tool) { return std::ranges::count(words, tool->name) == 0; });
  if (matches.empty()) {
    const auto score = [&](const Operation* tool) { return relevance(*tool, words); };
    std::ranges::copy_if(tools, std::back_inserter(matches), score);
    std::ranges::sort(matches, {},
                      [&](const Operation* tool) { return std::pair(-score(tool), tool->name); });
  }
  Json found = {{"tools", Json::array()}, {"others", Json::object()}};
  for (const Operation* tool : matches.empty() ? tools : matches) {
    if (!matches.empty() && found["tools"].size() < maxFoundSchemas) {
      found["tools"].push_back(describeTool(*tool, tool->argumentSchema()));
    } else {
      found["others"][tool->name] = descriptionOf(*tool);
    }
  }
  return found;
}

} // namespace t3::contract
