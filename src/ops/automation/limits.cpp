#include "../table.hpp"

namespace t3::ops {
namespace {

Reply choose(Call& call) {
  const core::ChooseLimitRecovery choice{call.get<bool>("autoResume"), call.get<bool>("snooze")};
  if (choice.autoResume || choice.snooze) {
    T3_CO_TRY(co_await call.dispatch(choice));
  }
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(record, call.engine.lookup().thread(id));
  co_return Json{{"threadId", id.value}, {"limitRecovery", encode(record.thread.limitRecovery)}};
}

} // namespace

Operations limitOperations() {
  using namespace schema;
  return {{"thread_limit_recovery",
           "Says what a thread that has met a usage limit does until the limit lifts.", Right::Operate,
           [] {
             return object({threadId(),
                            optional("autoResume", boolean(), "Go on by itself, once, at the reset."),
                            optional("snooze", boolean(), "Stay out of sight until the reset.")});
           },
           choose}};
}

} // namespace t3::ops
