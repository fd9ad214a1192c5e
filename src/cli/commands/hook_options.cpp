#include "hook_options.hpp"

#include "../asking.hpp"
#include "../input.hpp"
#include "task_options.hpp"

#include "t3/base/text.hpp"
#include "t3/core/trigger.hpp"

#include <nlohmann/json.hpp>

#include <algorithm>
#include <cstdlib>
#include <ranges>

namespace t3::cli {
namespace {

using namespace std::chrono_literals;

Result<Json> parseFilter(const std::string& typed) {
  const std::string_view text = trim(typed);
  const std::size_t end = std::min(text.find_first_of(" =!^<>~"), text.size());
  const std::string_view rest = trim(text.substr(end));
  Json filter{{"path", text.substr(0, end)}, {"op", "exists"}};
  if (rest.empty() || rest == "exists") {
    return filter;
  }
  if (rest.starts_with("in ")) {
    filter["op"] = "in";
    for (const auto item : std::views::split(rest.substr(3), ',')) {
      filter["value"].push_back(trim(std::string_view(item)));
    }
    return filter;
  }
  for (const auto& [sign, op] : std::to_array<std::pair<std::string_view, std::string_view>>(
           {{"==", "equals"}, {"=", "equals"}, {"!=", "notEquals"}, {"^=", "startsWith"}})) {
    if (rest.starts_with(sign)) {
      filter.update({{"op", op}, {"value", trim(rest.substr(sign.size()))}});
      return filter;
    }
  }
  return invalid("--filter cannot be \"{}\". Write PATH=VALUE, PATH!=VALUE, PATH^=START, \"PATH in A,B\" or "
                 "\"PATH exists\".",
                 ellipsize(cleanUtf8(typed), 80));
}

Result<std::int64_t> parseWhole(std::string_view flag, const std::string& text, Duration unit,
                                std::string_view units) {
  T3_LET(duration, parseDuration(text));
  if (duration % unit != Duration::zero()) {
    return invalid("{} cannot be {}. Give whole {}.", flag, text, units);
  }
  return duration / unit;
}

/// No error quotes the flag's value, which may be the secret itself by mistake.
Result<std::string> readSecret(const HookOptions& options) {
  if (options.secretFile && options.secretVariable) {
    return invalid("--secret-file and --secret-env both give the secret. Keep one.");
  }
  if (options.secretVariable) {
    const char* value = std::getenv(options.secretVariable->c_str());
    if (value == nullptr) {
      return invalid("The variable that --secret-env names is not set. Give its name, without a $.");
    }
    return value;
  }
  if (options.secretFile == "-") {
    T3_LET(values, readSecrets({"Signing secret"}));
    return values.front();
  }
  auto text = readFile(config::expandPath(options.secretFile.value_or("")), maxSecretBytes);
  if (!text) {
    return invalid("The file that --secret-file names cannot be read, or is over 64 KiB. Check the path.");
  }
  return text;
}

/// Null if there is to be none. It has no secret yet.
Result<Json> readSignature(const HookOptions& options, const Json& before) {
  const bool isCustom = options.header || options.encoding || options.prefix;
  const bool hasSecret = options.secretFile || options.secretVariable;
  if (options.scheme && isCustom) {
    return invalid("--scheme stands for --header, --encoding and --prefix. Keep one or the others.");
  }
  if (options.noSignature && (options.scheme || isCustom || hasSecret)) {
    return invalid("--no-signature takes away what another flag here sets. Keep one of the two.");
  }
  Json signature = options.noSignature ? Json() : before;
  if (options.scheme) {
    signature = {{"scheme", *options.scheme}};
  } else if (isCustom) {
    signature = before.contains("header") ? before : Json{{"encoding", "hex"}, {"prefix", ""}};
    setIfGiven(signature, "header", options.header);
    setIfGiven(signature, "encoding", options.encoding);
    setIfGiven(signature, "prefix", options.prefix);
  }
  if (hasSecret && signature.is_null()) {
    return invalid("Nothing says how the secret signs a request. Add --scheme or --header.");
  }
  if (!hasSecret && !signature.is_null() && before.is_null()) {
    return invalid("A signature needs its secret. Add --secret-file or --secret-env.");
  }
  return signature;
}

/// Null if no key is left.
Result<Json> readDedupe(const HookOptions& options, const Json& before) {
  Json changes = Json::object();
  setIfGiven(changes, "replayKey", options.replayKey);
  setIfGiven(changes, "coalesceKey", options.coalesceKey);
  T3_TRY(removeIfAsked(changes, "replayKey", nullptr, options.noReplayKey, "--no-replay-key"));
  T3_TRY(removeIfAsked(changes, "coalesceKey", nullptr, options.noCoalesceKey, "--no-coalesce-key"));
  Json dedupe = before;
  dedupe.merge_patch(changes);
  if (options.coalesceWindow) {
    if (!dedupe.contains("coalesceKey")) {
      return invalid("--coalesce-window goes with --coalesce-key. Add that, or leave it out.");
    }
    T3_LET(seconds, parseWhole("--coalesce-window", *options.coalesceWindow, 1s, "seconds"));
    dedupe["coalesceWindowSeconds"] = seconds;
  }
  return dedupe.contains("replayKey") || dedupe.contains("coalesceKey") ? dedupe : Json();
}

Result<Json> readRules(const HookOptions& options) {
  Json rules = Json::object();
  for (const std::string& typed : options.filters) {
    T3_LET(filter, parseFilter(typed));
    rules["filters"].push_back(filter);
  }
  if (options.maxAge) {
    T3_LET(minutes, parseWhole("--max-age", *options.maxAge, 1min, "minutes"));
    rules["maxDeliveryAgeMinutes"] = minutes;
  }
  T3_TRY(removeIfAsked(rules, "filters", Json::array(), options.noFilters, "--no-filters"));
  T3_TRY(removeIfAsked(rules, "maxDeliveryAgeMinutes", nullptr, options.noMaxAge, "--no-max-age"));
  return rules;
}

} // namespace

void HookOptions::declare(Parser& parser) {
  parser.option("--scheme NAME", scheme,
                "How requests are signed: github, stripe, slack or standard-webhooks");
  parser.option("--header NAME", header, "Or the header with the HMAC-SHA256 of the body");
  parser.option("--encoding NAME", encoding, "With --header: hex, the default, or base64");
  parser.option("--prefix TEXT", prefix, "With --header: what stands before the digest");
  parser.option("--secret-file FILE", secretFile, "Holds the signing secret; - is stdin, or asks unechoed");
  parser.option("--secret-env NAME", secretVariable, "The variable that holds the signing secret");
  parser.refuse("--secret", "would show the secret to other users. Use --secret-file or --secret-env.");
  parser.option(
      "--filter RULE", filters,
      "body.action=opened; also !=, ^= (starts with), \"PATH in A,B\", \"PATH exists\"; repeatable");
  parser.option("--replay-key TEMPLATE", replayKey,
                "Drops repeats for 7 days, like {{headers.x-github-delivery}}");
  parser.option("--coalesce-key TEMPLATE", coalesceKey, "Requests with one key make one run, from the last");
  parser.option("--coalesce-window DURATION", coalesceWindow, "How long they are gathered; 2m by default");
  parser.option("--max-age DURATION", maxAge, "Refuse a request that a relay has held for longer");
}

void HookOptions::declareRemovals(Parser& parser) {
  parser.flag("--no-signature", noSignature, "Take unsigned requests, and forget the secret");
  parser.flag("--no-filters", noFilters, "Remove all filters; --filter replaces them all");
  parser.flag("--no-replay-key", noReplayKey, "Remove the replay key");
  parser.flag("--no-coalesce-key", noCoalesceKey, "Remove the coalescing key");
  parser.flag("--no-max-age", noMaxAge, "Remove the age limit");
}

Result<Json> HookOptions::read(const Json& before) const {
  if (!before.is_null() && textAt(before, "type") != "webhook") {
    return invalid("That is not a webhook task. Change it with `t3 schedule edit`.");
  }
  T3_LET(signature, readSignature(*this, member(before, "signature")));
  T3_LET(dedupe, readDedupe(*this, member(before, "dedupe")));
  T3_LET(rules, readRules(*this));
  Json hook = before.is_null() ? Json{{"type", "webhook"}} : before;
  hook.update(rules);
  hook["signature"] = signature;
  if (dedupe != member(before, "dedupe")) {
    hook["dedupe"] = dedupe;
  }
  T3_TRY(core::readTrigger(hook, nullptr, "UTC"));
  if (secretFile || secretVariable) {
    T3_LET(secret, readSecret(*this));
    T3_TRY(checkSecret(secret));
    hook["signature"]["secret"] = secret;
  }
  return hook == before ? Json() : hook;
}

} // namespace t3::cli
