#include "t3/workflows/links.hpp"

#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::workflows {
namespace {

using remote::Link;

constexpr std::size_t maxLinks = 64;

} // namespace

Result<std::vector<Link>> Links::all() {
  if (!links_) {
    const Path file = engine_.layout().links();
    T3_LET(text, pathExists(file) ? readFile(file, 16U << 20U) : "[]");
    auto stored = decodeText<std::vector<Link>>(text);
    if (!stored || std::ranges::any_of(*stored, [](const Link& link) { return link.urls.empty(); })) {
      return fail(ErrorCode::Internal, "{} is damaged. Move it away, and link the machines again.",
                  file.string());
    }
    links_ = std::move(*stored);
  }
  return *links_;
}

Result<Link> Links::find(std::string_view name) {
  T3_LET(links, all());
  std::erase_if(links, [&](const Link& link) {
    return !link.environmentId.starts_with(name) && foldCase(link.label) != foldCase(name);
  });
  if (links.size() == 1) {
    return std::move(links.front());
  }
  return links.empty()
             ? invalid("No linked environment is \"{}\". `t3 environment list` and "
                       "t3_environment_links show those that are.",
                       ellipsize(name, 80))
             : fail(ErrorCode::TargetRequired, "Several linked environments are \"{}\". Give the id.", name);
}

Async<Result<>> Links::put(std::string environmentId, std::optional<Link> link) {
  T3_CO_TRY(all());
  std::erase_if(*links_, [&](const Link& old) { return old.environmentId == environmentId; });
  if (link && links_->size() >= maxLinks) {
    co_return fail(ErrorCode::TooLarge, "{} machines are linked, the limit. Unlink one.", maxLinks);
  }
  if (link) {
    links_->push_back(std::move(*link));
  }
  T3_CO_TRY(co_await save());
  if (onChange) {
    onChange(environmentId);
  }
  co_return Result<>();
}

Async<Result<>> Links::save() {
  const std::string text = dumpJson(encode(links_));
  const Path file = engine_.layout().links();
  const auto saved =
      co_await engine_.loop().offload(engine::Pool::Chores, "links", [&] { return replaceFile(file, text); });
  // After a failure the file is right, and memory is not.
  if (!saved) {
    links_.reset();
  }
  co_return saved;
}

/// Use moves the link's expiry on, there as here.
void Links::noteSuccess(const Link& used) {
  refusedTokens_.erase(used.token);
  if (!links_) {
    return;
  }
  if (const auto own = std::ranges::find(*links_, used.token, &Link::token); own != links_->end()) {
    own->urls = used.urls;
    if (const Time lapse = currentTime() + auth::sessionLife;
        lapse - own->expiresAt > std::chrono::hours(1)) {
      own->expiresAt = lapse;
      spawn(save(), [](const Result<>&) {});
    }
  }
}

Async<Result<Json>> Links::call(Link link, std::string tool, Json arguments, core::Powers limit,
                                Duration timeout, std::optional<core::Reach> reach) {
  auto result =
      co_await limited(remote::callPeer(engine_.loop().http(), link, tool, arguments, limit, timeout, reach));
  if (result) {
    noteSuccess(link);
  } else if (result.error().code == ErrorCode::Unauthenticated) {
    refusedTokens_.insert(link.token);
    // The caller's own credential is good, and must not be dropped.
    result.error().code = ErrorCode::CapabilityDenied;
  }
  co_return result;
}

Result<> checkLinksEnabled(engine::Engine& engine) {
  return engine.settings()->linkedEnvironmentsEnabled
             ? Result<>()
             : fail(ErrorCode::CapabilityDenied,
                    "Linked environments are off. Set linkedEnvironmentsEnabled to "
                    "true in settings.json, on both machines.");
}

Result<> checkMayReach(const Context& context) {
  T3_TRY(checkLinksEnabled(context.engine));
  if (context.caller.linkOrigin) {
    return fail(ErrorCode::CapabilityDenied,
                "This work came over a link, and links do not chain. Do it on this machine.");
  }
  if (context.caller.statusOnly) {
    return fail(ErrorCode::CapabilityDenied,
                "A status-only client cannot use other machines. Pair again without --status-only.");
  }
  return {};
}

core::Powers limitOf(const Context& context) {
  core::Powers limit = context.caller.ceiling.value_or(core::Powers{});
  limit.runtimeMode = std::min(limit.runtimeMode,
                               context.engine.settings()->policy.maxRuntimeMode.value_or(limit.runtimeMode));
  return limit;
}

} // namespace t3::workflows
