#include "message_options.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/core/modes.hpp"
#include "t3/engine/attachments.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>

#include <set>

namespace t3::cli {
namespace {

Result<Json> parseModelOptions(const std::vector<std::string>& pairs) {
  Json options = Json::array();
  std::set<std::string> ids;
  for (const std::string& pair : pairs) {
    const std::size_t equals = pair.find('=');
    if (equals == 0 || equals == std::string::npos || equals + 1 == pair.size()) {
      return invalid("--option cannot be \"{}\". Write id=value, like effort=high.", ellipsize(pair, 40));
    }
    const std::string id = pair.substr(0, equals);
    const std::string value = pair.substr(equals + 1);
    if (!ids.insert(id).second) {
      return invalid("--option {} is given twice. Keep one.", id);
    }
    const bool isBoolean = value == "true" || value == "false";
    options.push_back({{"id", id}, {"value", isBoolean ? Json(value == "true") : Json(value)}});
  }
  return options;
}

/// The arguments of `attachment_upload`.
Result<Json> readAttachment(const std::string& argument) {
  const Path file = config::expandPath(argument);
  if (!pathExists(file) || isFolder(file)) {
    return invalid("--attach \"{}\" is not a file. Check the path.", cleanUtf8(argument));
  }
  const auto bytes = readFile(file, engine::maxAttachmentBytes);
  if (!bytes && bytes.error().code == ErrorCode::TooLarge) {
    return fail(ErrorCode::TooLarge,
                "{} is larger than the limit of {} MiB. Put it in the workspace, and name it in the message.",
                file.string(), engine::maxAttachmentBytes >> 20U);
  }
  T3_TRY(bytes);
  return Json{{"name", cleanUtf8(file.filename().string())}, {"dataBase64", toBase64(*bytes)}};
}

} // namespace

void setIfGiven(Json& object, const char* key, const std::optional<std::string>& value) {
  if (value) {
    object[key] = *value;
  }
}

void ModelOptions::declare(Parser& parser) {
  parser.option("--provider INSTANCE", provider, "claude, codex, or another from `t3 provider list`");
  parser.option("--model SLUG", model, "One from `t3 provider list`");
  parser.option("--option ID=VALUE", options, "A model option, like effort=high; repeatable");
}

Result<> ModelOptions::addTo(Json& arguments) const {
  Json selection;
  setIfGiven(selection, "instanceId", provider);
  setIfGiven(selection, "model", model);
  if (!options.empty()) {
    T3_LET(parsed, parseModelOptions(options));
    selection["options"] = parsed;
  }
  if (!selection.is_null()) {
    arguments["modelSelection"] = selection;
  }
  return {};
}

void ModeOptions::declare(Parser& parser) {
  parser.option("--runtime-mode MODE", runtimeMode,
                "approval-required, auto-accept-edits, auto or full-access");
  parser.flag("--plan", plan, "Have the agent plan, not edit");
}

Result<> ModeOptions::addTo(Json& arguments) const {
  if (runtimeMode && !enumFromName<core::RuntimeMode>(*runtimeMode)) {
    return invalid("--runtime-mode cannot be \"{}\". Use one of: {}.", ellipsize(*runtimeMode, 40),
                   fmt::format("{}", fmt::join(enumNames(core::RuntimeMode{}), ", ")));
  }
  if (plan && build) {
    return invalid("--plan and --build both say whether the agent edits. Keep one.");
  }
  setIfGiven(arguments, "runtimeMode", runtimeMode);
  if (plan || build) {
    arguments["interactionMode"] =
        nameOf(plan ? core::InteractionMode::Plan : core::InteractionMode::Default);
  }
  return {};
}

void SchemaOption::declare(Parser& parser) {
  parser.option("--output-schema FILE", file,
                "A JSON Schema for the result, which --wait --json gives as output");
}

Result<> SchemaOption::addTo(Json& arguments) const {
  if (!file) {
    return {};
  }
  T3_LET(text, readFile(config::expandPath(*file), 1U << 20U));
  Json schema = parseJson(text).value_or(Json());
  if (!schema.is_object()) {
    return invalid("--output-schema \"{}\" does not hold a JSON object. Give a JSON Schema.",
                   cleanUtf8(*file));
  }
  arguments["outputSchema"] = std::move(schema);
  return {};
}

void AttachOptions::declare(Parser& parser) {
  parser.option("--attach FILE", files, "An image or another file to go with the message; repeatable");
}

Result<> AttachOptions::upload(const Context& context, Json& arguments) const {
  if (files.size() > engine::maxAttachments) {
    return invalid("A message can have {} attachments. Send the others with another.",
                   engine::maxAttachments);
  }
  std::vector<Json> uploads;
  for (const std::string& file : files) {
    T3_LET(read, readAttachment(file));
    uploads.push_back(std::move(read));
  }
  for (const Json& file : uploads) {
    T3_LET(stored, context.callRetrying("attachment_upload", file, context.needingDaemon()));
    arguments["attachments"].push_back({{"id", textAt(stored, "id")}});
  }
  return {};
}

} // namespace t3::cli
