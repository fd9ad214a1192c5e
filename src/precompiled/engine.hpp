#pragma once

#include "core.hpp"

#include "t3/auth/authority.hpp"
#include "t3/engine/engine.hpp"

namespace t3::precompiled {

inline Async<Result<Json>> useEngine(engine::Engine& engine, store::ThreadRecord record,
                                     engine::Command command) {
  useValue(record);
  T3_CO_TRY(co_await engine.dispatch(std::move(command)));
  T3_CO_TRY(co_await engine.commit({}));
  co_return co_await useEngine(engine, record, {});
}

} // namespace t3::precompiled
