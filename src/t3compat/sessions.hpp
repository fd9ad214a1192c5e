#pragma once

// t3d starts and ends a thread's agent as it is needed. So the protocol is shown one provider session for
// each thread, which describes the agent of the active run, or else that of the next.

#include "handlers.hpp"

namespace t3::t3compat {

/// What only the loop knows of a session.
struct SessionFacts {
  std::shared_ptr<const engine::Providers> providers;
  std::string projectRoot;
};

SessionFacts sessionFactsOf(engine::Engine& engine, const core::ThreadId& id);

/// Null until the thread has a conversation with a provider.
Result<Json> sessionRecord(Reader& reader, const store::ThreadRecord& record, const SessionFacts& facts);

} // namespace t3::t3compat
