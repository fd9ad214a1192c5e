#pragma once

// The flags that say which requests a webhook task takes.

#include "../context.hpp"

#include "t3/core/trigger.hpp"

namespace t3::cli {

T3_RECORD(HookFlags,
  (optional<core::SignatureScheme>, scheme, flag("--scheme NAME", "How requests are signed"))
  (optional<string>, header, flag("--header NAME", "Or the header with the HMAC-SHA256 of the body"))
  (optional<core::DigestEncoding>, encoding, flag("--encoding NAME", "With --header; hex by default"))
  (optional<string>, prefix, flag("--prefix TEXT", "With --header: what stands before the digest"))
  (optional<string>, secretFile,
    flag("--secret-file FILE", "Holds the signing secret; - is stdin, or asks unechoed"))
  (optional<string>, secretVariable, flag("--secret-env NAME", "The variable that holds the signing secret"))
  (vector<string>, filters,
    flag("--filter RULE", "body.action=opened; also !=, ^= (starts with), `PATH in A,B`, `PATH exists`"))
  (optional<string>, replayKey,
    flag("--replay-key TEMPLATE", "Drops repeats for 7 days, like {{headers.x-github-delivery}}"))
  (optional<string>, coalesceKey,
    flag("--coalesce-key TEMPLATE", "Requests with one key make one run, from the last"))
  (optional<Int>, coalesceWindow,
    flag("--coalesce-window DURATION", "How long they are gathered; 2m by default").as(Typed::Duration))
  (optional<Int>, maxAge,
    flag("--max-age DURATION", "Refuse a request that a relay has held for longer").as(Typed::Duration)));

T3_RECORD(HookRemovals,
  (bool, noSignature, flag("--no-signature", "Take unsigned requests, and forget the secret"))
  (bool, noFilters, flag("--no-filters", "Remove all filters; --filter replaces them all"))
  (bool, noReplayKey, flag("--no-replay-key", "Remove the replay key"))
  (bool, noCoalesceKey, flag("--no-coalesce-key", "Remove the coalescing key"))
  (bool, noMaxAge, flag("--no-max-age", "Remove the age limit")));

/// Gives the argument `schedule`, or null to keep `before`, which is null for a new task.
Result<Json> readHook(const Context& context, const HookFlags& flags, const HookRemovals& removals,
                      const core::Webhook* before);

} // namespace t3::cli
