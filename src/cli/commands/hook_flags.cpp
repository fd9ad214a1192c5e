#include "hook_flags.hpp"

#include "../asking.hpp"
#include "../input.hpp"
#include "task_flags.hpp"

namespace t3::cli {
namespace {

Result<core::Filter> parseFilter(const string& typed) {
  using enum core::FilterOp;
  const std::string_view text = trim(typed);
  const string path(text.substr(0, text.find_first_of(" =!^<>~")));
  const std::string_view rest = trim(text.substr(path.size()));
  if (rest.empty() || rest == "exists") {
    return core::Filter{path, Exists};
  }
  if (rest.starts_with("in ")) {
    return core::Filter{path, In,
                        mapped(split(rest.substr(3), ','), [](auto item) { return string(trim(item)); })};
  }
  for (const auto& [sign, op] : std::to_array<std::pair<std::string_view, core::FilterOp>>(
           {{"==", Equals}, {"=", Equals}, {"!=", NotEquals}, {"^=", StartsWith}})) {
    if (rest.starts_with(sign)) {
      return core::Filter{path, op, string(trim(rest.substr(sign.size())))};
    }
  }
  return invalid("--filter cannot be \"{}\". Write PATH=VALUE, PATH!=VALUE, PATH^=START, \"PATH in A,B\" or "
                 "\"PATH exists\".",
                 ellipsize(cleanUtf8(typed), 80));
}

Result<Int> countWhole(std::string_view name, Int milliseconds, Duration unit, std::string_view units) {
  if (milliseconds % unit.count() != 0) {
    return invalid("{} is too exact. Give whole {}.", name, units);
  }
  return milliseconds / unit.count();
}

/// No error quotes the flag's value, which may be the secret itself by mistake.
Result<std::string> readSecret(const Context& context, const HookFlags& flags) {
  if (flags.secretFile && flags.secretVariable) {
    return invalid("--secret-file and --secret-env both give the secret. Keep one.");
  }
  if (flags.secretVariable) {
    const char* value = std::getenv(flags.secretVariable->c_str());
    if (value == nullptr) {
      return invalid("The variable that --secret-env names is not set. Give its name, without a $.");
    }
    return value;
  }
  if (flags.secretFile == "-") {
    if (context.hasReadStdin) {
      return invalid("The prompt and the secret cannot both come from stdin. Give one of them another way.");
    }
    T3_LET(values, readSecrets({"Signing secret"}));
    return values.front();
  }
  auto text = readFile(config::expandPath(flags.secretFile.value_or("")), maxSecretBytes);
  if (!text) {
    return invalid("The file that --secret-file names cannot be read, or is over 64 KiB. Check the path.");
  }
  return text;
}

Result<> applySignature(const HookFlags& flags, bool removes, core::Webhook& hook) {
  const bool isCustom = flags.header || flags.encoding || flags.prefix;
  const bool hasSecret = flags.secretFile || flags.secretVariable;
  const auto before = hook.signature;
  if (flags.scheme && isCustom) {
    return invalid("--scheme stands for --header, --encoding and --prefix. Keep one or the others.");
  }
  T3_TRY(checkRemoval("--no-signature", removes && (flags.scheme || isCustom || hasSecret)));
  if (removes) {
    hook.signature.reset();
  } else if (flags.scheme) {
    hook.signature = core::Signature{flags.scheme};
  } else if (isCustom) {
    const core::Signature old = before.value_or(core::Signature{});
    hook.signature =
        core::Signature{{},
                        flags.header ? flags.header : old.header,
                        flags.encoding.value_or(old.encoding.value_or(core::DigestEncoding::Hex)),
                        flags.prefix.value_or(old.prefix.value_or(""))};
  }
  if (hasSecret && !hook.signature) {
    return invalid("Nothing says how the secret signs a request. Add --scheme or --header.");
  }
  if (!hasSecret && hook.signature && !before) {
    return invalid("A signature needs its secret. Add --secret-file or --secret-env.");
  }
  return {};
}

Result<> applyDedupe(const HookFlags& flags, const HookRemovals& removals, core::Webhook& hook) {
  T3_TRY(checkRemoval("--no-replay-key", removals.noReplayKey && flags.replayKey));
  T3_TRY(checkRemoval("--no-coalesce-key", removals.noCoalesceKey && flags.coalesceKey));
  core::Dedupe dedupe = hook.dedupe.value_or(core::Dedupe{});
  dedupe.replayKey = flags.replayKey || removals.noReplayKey ? flags.replayKey : dedupe.replayKey;
  dedupe.coalesceKey = flags.coalesceKey || removals.noCoalesceKey ? flags.coalesceKey : dedupe.coalesceKey;
  if (flags.coalesceWindow) {
    if (!dedupe.coalesceKey) {
      return invalid("--coalesce-window goes with --coalesce-key. Add that, or leave it out.");
    }
    T3_LET(seconds, countWhole("--coalesce-window", *flags.coalesceWindow, 1s, "seconds"));
    dedupe.coalesceWindowSeconds = seconds;
  }
  hook.dedupe = onlyIf(dedupe.replayKey || dedupe.coalesceKey, dedupe);
  return {};
}

Result<> applyFiltersAndAge(const HookFlags& flags, const HookRemovals& removals, core::Webhook& hook) {
  T3_TRY(checkRemoval("--no-filters", removals.noFilters && !flags.filters.empty()));
  T3_TRY(checkRemoval("--no-max-age", removals.noMaxAge && flags.maxAge));
  if (removals.noFilters || !flags.filters.empty()) {
    hook.filters.clear();
  }
  for (const string& typed : flags.filters) {
    T3_LET(filter, parseFilter(typed));
    hook.filters.push_back(filter);
  }
  if (flags.maxAge) {
    T3_LET(minutes, countWhole("--max-age", *flags.maxAge, 1min, "minutes"));
    hook.maxDeliveryAgeMinutes = minutes;
  } else if (removals.noMaxAge) {
    hook.maxDeliveryAgeMinutes.reset();
  }
  return {};
}

} // namespace

Result<Json> readHook(const Context& context, const HookFlags& flags, const HookRemovals& removals,
                      const core::Webhook* before) {
  core::Webhook hook = before != nullptr ? *before : core::Webhook{};
  T3_TRY(applySignature(flags, removals.noSignature, hook));
  T3_TRY(applyDedupe(flags, removals, hook));
  T3_TRY(applyFiltersAndAge(flags, removals, hook));
  Json schedule = encode(hook);
  // What is left out would be kept.
  schedule["dedupe"] = encode(hook.dedupe);
  T3_TRY(core::readTrigger(schedule, nullptr, "UTC"));
  if (flags.secretFile || flags.secretVariable) {
    T3_LET(secret, readSecret(context, flags));
    T3_TRY(checkSecret(secret));
    schedule["signature"]["secret"] = secret;
  } else if (before != nullptr && hook == *before) {
    return Json();
  }
  return schedule;
}

} // namespace t3::cli
