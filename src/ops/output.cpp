// Results that must fit a schema.

#include "output.hpp"

#include "t3/base/text.hpp"

#include <unistd.h>

namespace t3::ops {
namespace {

constexpr std::size_t maxSchemaBytes = 32U << 10U;
constexpr std::size_t maxOutputCharacters = 200'000;

/// Gives what is wrong, or "". A pattern or a reference can make checking loop or crash, so a child does it.
Task<Result<std::string>> findMismatch(engine::Engine& engine, std::string input) {
  co_return co_await engine.loop().offload(engine::Pool::Chores, {}, [&]() -> Result<std::string> {
    T3_LET(finished, process::run({{process::ownProgram().string(), "check-json"}, "/"},
                                  {.input = input, .timeout = std::chrono::seconds(10)}));
    return finished.status.succeeded()
               ? ellipsize(oneLine(cleanUtf8(finished.output)), 1000)
               : "Checking did not finish: a pattern or reference in the schema is too costly.";
  });
}

Reply submit(Call& call) {
  T3_CO_LET(own, call.ownThread());
  const core::ThreadState* state = call.engine.liveThread(own.thread.id);
  const core::RunId runId = state->activeRun.value().id;
  const auto& task = own.control.task;
  const auto wanted =
      state->activeRun->outputSchema || !task ? state->activeRun->outputSchema : task->outputSchema;
  if (!wanted) {
    co_return invalid("Nobody asked this turn for structured output. Give your result as an ordinary reply.");
  }
  const auto output = parseJson(call.text("json"));
  if (!output) {
    co_return invalid("json does not parse. {} Mend it, and submit again.", output.error().message);
  }
  std::string text = dumpJson(*output);
  T3_CO_LET(mismatch, co_await findMismatch(call.engine, *wanted + "\n" + text));
  if (!mismatch.empty()) {
    co_return invalid("The output does not fit the schema. {} Mend it, and submit again.", mismatch);
  }
  engine::Command command = call.command(own.thread.id);
  command.inputs.emplace_back(core::SubmitOutput{runId, std::move(text)});
  T3_CO_TRY(co_await call.engine.dispatch(std::move(command)));
  co_return Json{{"runId", runId.value}};
}

} // namespace

int runJsonCheck() {
  const std::string input = readAll(STDIN_FILENO, 16U << 20U).value_or("");
  const std::size_t split = std::min(input.find('\n'), input.size());
  const auto wanted = parseJson(std::string_view(input).substr(0, split));
  const auto value = parseJson(std::string_view(input).substr(split));
  return wanted && writeAll(STDOUT_FILENO,
                            schema::firstMismatch(*wanted, value ? &*value : nullptr).value_or(""))
             ? 0
             : 1;
}

schema::Property outputSchemaArgument() {
  return schema::optional("outputSchema", schema::object({}),
                          "A JSON Schema that the result must fit. It comes back as `output`.");
}

Task<Result<std::optional<std::string>>> readOutputSchema(Call& call) {
  if (!call.arguments.contains("outputSchema")) {
    co_return std::nullopt;
  }
  std::string text = dumpJson(call.arguments["outputSchema"]);
  if (text.size() > maxSchemaBytes) {
    co_return fail(ErrorCode::TooLarge, "outputSchema is larger than the limit of 32 KiB. Simplify it.");
  }
  T3_CO_LET(problem, co_await findMismatch(call.engine, text));
  if (!problem.empty()) {
    co_return invalid("outputSchema is not a usable JSON Schema. {} Mend it, or leave it out.", problem);
  }
  co_return text;
}

Json outputView(const std::optional<std::string>& output) {
  return output ? parseJson(*output).value_or(Json()) : Json();
}

Operations outputOperations() {
  using namespace schema;
  return {{"t3_submit_output", "Hands in your result as JSON, when your prompt gave a schema for it.",
           Right::Operate,
           [] { return object({required("json", text(maxOutputCharacters), "The result, as JSON text.")}); },
           submit}};
}

} // namespace t3::ops
