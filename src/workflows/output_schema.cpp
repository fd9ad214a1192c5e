// Results that must fit a schema.

#include "t3/workflows/output_schema.hpp"

#include "t3/base/text.hpp"
#include "t3/contract/validation.hpp"

#include <unistd.h>

namespace t3::workflows {
namespace {

constexpr std::size_t maxSchemaBytes = 32U << 10U;

} // namespace

// A pattern or a reference can make checking loop or crash, so a child does it.
Async<Result<std::string>> findMismatch(engine::Engine& engine, std::string input) {
  co_return co_await engine.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<std::string> {
    T3_LET(finished, process::run({{process::ownProgram().string(), "check-json"}, "/"},
                                  {.input = input, .timeout = std::chrono::seconds(10)}));
    return finished.status.succeeded()
               ? ellipsize(oneLine(cleanUtf8(finished.output)), 1000)
               : "Checking did not finish: a pattern or reference in the schema is too costly.";
  });
}

int runJsonCheck() {
  const std::string input = readAll(STDIN_FILENO, 16U << 20U).value_or("");
  const std::size_t split = std::min(input.find('\n'), input.size());
  const auto wanted = parseJson(std::string_view(input).substr(0, split));
  const auto value = parseJson(std::string_view(input).substr(split));
  return wanted && writeAll(STDOUT_FILENO, firstMismatch(*wanted, value ? &*value : nullptr).value_or(""))
             ? 0
             : 1;
}

Async<Result<std::optional<std::string>>> readOutputSchema(engine::Engine& engine,
                                                           const std::optional<Json>& schema) {
  if (!schema) {
    co_return std::nullopt;
  }
  std::string text = dumpJson(*schema);
  if (text.size() > maxSchemaBytes) {
    co_return fail(ErrorCode::TooLarge, "outputSchema is larger than the limit of 32 KiB. Simplify it.");
  }
  T3_CO_LET(problem, co_await findMismatch(engine, text));
  if (!problem.empty()) {
    co_return invalid("outputSchema is not a usable JSON Schema. {} Fix it, or leave it out.", problem);
  }
  co_return text;
}

} // namespace t3::workflows
