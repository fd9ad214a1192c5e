#include "provider_io.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/commands.hpp"
#include "t3/engine/engine.hpp"

#include <fmt/format.h>

namespace t3::engine {
namespace {

using drivers::ModelInfo;
using drivers::OptionInfo;

constexpr std::size_t maxNamesInError = 30;

template <class Range, class Name>
std::string listOf(const Range& range, Name name) {
  auto names = mapped(range, name);
  const bool cut = names.size() > maxNamesInError;
  names.resize(std::min(names.size(), maxNamesInError));
  return fmt::format("{}{}", fmt::join(names, ", "), cut ? ", and more (`t3 provider list`)" : "");
}

Result<> checkOption(const ModelInfo& model, const core::ModelOption& option) {
  const auto known = std::ranges::find(model.options, option.id, &OptionInfo::id);
  if (known == model.options.end()) {
    return invalid("{} has no option \"{}\". {}.", model.slug, ellipsize(option.id, 80),
                   model.options.empty() ? "It has none, so leave it out"
                                         : "Use one of " + listOf(model.options, &OptionInfo::id));
  }
  const auto* text = std::get_if<std::string>(&option.value);
  const bool good = known->isFlag
                        ? text == nullptr
                        : text != nullptr && (known->values.empty() ||
                                              std::ranges::find(known->values, *text) != known->values.end());
  if (!good) {
    return invalid("The option {} of {} must be {}.", option.id, model.slug,
                   known->isFlag           ? "true or false"
                   : known->values.empty() ? "a text"
                                           : "one of " + listOf(known->values, std::identity()));
  }
  return {};
}

Result<> checkAgainst(const Probed& probed, const Provider& provider, const core::ModelSelection& selection) {
  const drivers::Catalogue& catalogue = probed.catalogue;
  const bool isDefault = selection.model == core::defaultModel;
  const auto has = [&](const std::vector<std::string>& names) {
    return std::ranges::find(names, selection.model) != names.end();
  };
  const auto model = std::ranges::find_if(catalogue.models, [&](const ModelInfo& listed) {
    return isDefault ? listed.isDefault : listed.slug == selection.model || has(listed.aliases);
  });
  if (model != catalogue.models.end()) {
    for (const core::ModelOption& option : selection.options) {
      T3_TRY(checkOption(*model, option));
    }
    return {};
  }
  // Where it cannot be told, the agent itself has the last word.
  if (isDefault || catalogue.models.empty() || has(provider.instance.customModels) ||
      std::ranges::any_of(catalogue.unlistedModelPrefixes,
                          [&](const std::string& start) { return selection.model.starts_with(start); })) {
    return {};
  }
  return fail(ErrorCode::ModelUnavailable,
              "{} has no model \"{}\". Use one of {}; or add it to config.customModels in settings.json.",
              provider.instance.id, ellipsize(selection.model, 80),
              listOf(catalogue.models, &ModelInfo::slug));
}

Path cacheOf(const Engine& engine, const Provider& provider) {
  return engine.layout().catalogues() / (provider.instance.id + ".json");
}

} // namespace

std::optional<std::string> Catalogues::fingerprintOf(const Provider& provider) {
  const config::ProviderInstance& instance = provider.instance;
  const auto command =
      engine_.providers()->command({.setup = {.modelSelection = {.instanceId = instance.id}}});
  // A probe behind a launcher would take an allocation, so that agent has the last word on its models.
  if (!command || provider.hasLauncher()) {
    return std::nullopt;
  }
  std::error_code ignored;
  const auto written = fs::last_write_time(command->argv.front(), ignored).time_since_epoch().count();
  const Json parts = {T3_VERSION,       instance.driver,     command->argv.front(),     written,
                      instance.command, instance.launchArgs, encode(instance.homePath), instance.environment};
  return toHex(sha256(dumpJson(parts)));
}

std::optional<Probed> Catalogues::known(const Provider& provider) {
  const auto [entry, added] = known_.try_emplace(provider.instance.id);
  if (added) {
    entry->second =
        decodeText<Probed>(readFile(cacheOf(engine_, provider), 4U << 20U).value_or("")).value_or(Probed{});
  }
  return entry->second.fingerprint == fingerprintOf(provider) ? std::optional(entry->second) : std::nullopt;
}

Async<Result<>> Catalogues::runQuery(Provider provider, ProviderQuery query) {
  const auto providers = engine_.providers();
  const Path folder = engine_.layout().runtime() / "empty";
  co_return co_await engine_.loop().offload(Pool::Queries, {}, [&]() -> Result<> {
    T3_TRY(makePrivateFolder(folder));
    return query(providers->host(), *makeProviderIo(providers, provider, folder));
  });
}

Async<bool> Catalogues::probe(Provider provider, std::string fingerprint) {
  Probed probed{.fingerprint = std::move(fingerprint), .checkedAt = currentTime()};
  const Path cache = cacheOf(engine_, provider);
  const Result<> asked =
      co_await runQuery(provider, [&](const drivers::Host& host, drivers::ProviderIo& io) -> Result<> {
        T3_LET(catalogue, provider.driver->probe(provider.instance, host, io));
        T3_LET(inFiles, provider.driver->listCommands(provider.instance, host, io, {}));
        catalogue.commands = mergeCommands(std::move(inFiles), catalogue.commands);
        probed.catalogue = std::move(catalogue);
        // The answer is good whether or not it can be kept.
        if (makePrivateFolder(cache.parent_path())) {
          std::ignore = replaceFile(cache, dumpJson(encode(probed)), Durability::Unsynced);
        }
        return {};
      });
  if (!asked) {
    probed.problem = oneLine(asked.error().message);
  }
  known_[provider.instance.id] = std::move(probed);
  const auto waiters = asking_.extract(provider.instance.id);
  engine_.feed().publishProviders();
  for (const auto& waiter : waiters.mapped()) {
    waiter();
  }
  co_return true;
}

Async<bool> Catalogues::refresh(Duration maxAge, Duration timeout, std::optional<std::string> instanceId) {
  struct Wait {
    int answersDue = 0;
    Callback<bool> done;
  };
  auto wait = std::make_shared<Wait>();
  const auto providers = engine_.providers();
  for (const Provider& provider : providers->all()) {
    const auto fingerprint = instanceId.value_or(provider.instance.id) == provider.instance.id
                                 ? fingerprintOf(provider)
                                 : std::nullopt;
    const auto earlier = fingerprint ? known(provider) : std::nullopt;
    // Bad news is what a person goes and fixes.
    const bool good = earlier && !earlier->problem && earlier->catalogue.signIn != drivers::SignIn::No;
    if (!fingerprint ||
        (earlier && currentTime() - earlier->checkedAt < std::min<Duration>(maxAge, good ? maxAge : 10s))) {
      continue;
    }
    const auto [entry, added] = asking_.try_emplace(provider.instance.id);
    if (timeout > 0ms) {
      ++wait->answersDue;
      entry->second.emplace_back([weak = std::weak_ptr(wait)] {
        if (const auto held = weak.lock(); held && --held->answersDue == 0 && held->done) {
          std::exchange(held->done, nullptr)(true);
        }
      });
    }
    if (added) {
      spawn(probe(provider, *fingerprint), [](bool) {});
    }
  }
  if (wait->answersDue == 0) {
    co_return true;
  }
  Timer timer(engine_.loop());
  co_return co_await Completion<bool>([&](Callback<bool> done) {
    wait->done = std::move(done);
    // Only the timer owns it, so that a loop which ends frees the coroutine.
    timer.set(timeout, [wait = std::move(wait)] { std::exchange(wait->done, nullptr)(false); });
  });
}

Async<Result<>> Catalogues::check(core::ModelSelection selection) {
  const bool named = selection.model != core::defaultModel;
  if (!named && selection.options.empty()) {
    co_return Result<>();
  }
  T3_CO_LET(provider, engine_.providers()->find(selection.instanceId));
  auto probed = known(provider);
  // A model may have come out since the CLI was last asked.
  if (named && (!probed || probed->problem || !checkAgainst(*probed, provider, selection))) {
    co_await refresh(1min, 20s, selection.instanceId);
    probed = known(provider);
  }
  co_return probed ? checkAgainst(*probed, provider, selection) : Result<>();
}

} // namespace t3::engine
