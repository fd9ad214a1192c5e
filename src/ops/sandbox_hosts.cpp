#include "rights.hpp"
#include "table.hpp"

#include "t3/base/text.hpp"
#include "t3/engine/sandbox.hpp"

namespace t3::ops {
namespace {

Reply allowSandboxHost(Call& call) {
  if (call.caller.ceiling) {
    co_return fail(ErrorCode::CapabilityDenied, "Only a person can allow a host. Ask the user.");
  }
  T3_CO_LET(id, call.threadId());
  T3_CO_LET(target, currentThread(call.engine, id));
  const auto host = config::hostPatternOf(call.text("host"));
  if (!host) {
    co_return invalid("\"{}\" is no host. Give one like example.com or *.example.com.",
                      ellipsize(oneLine(call.text("host")), 80));
  }
  if (target.thread.network == core::Network::Open) {
    co_return invalid("The thread's network is open, so it can reach {} already.", *host);
  }
  T3_CO_TRY(co_await call.engine.loop().offload(engine::Pool::Chores, "hosts", [&] {
    return engine::allowHost(call.engine.layout(), target.thread, *host);
  }));
  co_return Json{{"threadId", id.value}, {"host", *host}};
}

} // namespace

Operations sandboxOperations() {
  using namespace schema;
  return {{"thread_allow_host", "Lets a thread's sandbox reach a host from now on.", Right::Operate,
           [] {
             return object(
                 {threadId(), required("host", text(300), "It may begin with *. and end with a port.")});
           },
           allowSandboxHost}};
}

} // namespace t3::ops
