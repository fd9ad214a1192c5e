#include "agents.hpp"
#include "forward.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"
#include "t3/contract/machines.hpp"
#include "t3/contract/validation.hpp"
#include "t3/store/automation.hpp"
#include "t3/workflows/projects.hpp"
#include "t3/workflows/rights.hpp"

namespace t3::ops {
namespace {

constexpr std::size_t maxWarningsInFailure = 3;

/// Adds to the `warnings` of a result, or to the message of a failure.
void addWarnings(Result<Json>& outcome, const std::vector<std::string>& warnings) {
  for (std::size_t index = 0; index < warnings.size(); ++index) {
    const std::string& warning = warnings[index];
    if (!outcome && index < maxWarningsInFailure && !outcome.error().message.contains(warning)) {
      outcome.error().message += " " + warning;
    } else if (outcome && outcome->is_object()) {
      // A linked machine has given the same ones.
      Json listed = arrayAt(*outcome, "warnings");
      if (std::find(listed.begin(), listed.end(), warning) == listed.end()) {
        listed.push_back(warning);
      }
      (*outcome)["warnings"] = std::move(listed);
    }
  }
}

bool isForAnotherMachine(const Handler& operation, const Json& arguments) {
  return operation.isForwardable() && arguments.contains("environmentId");
}

/// Gives the warnings for the result. T3's own methods have none: its clients send more than t3d reads.
Result<std::vector<std::string>> checkArguments(const Services& services, const auth::Caller& caller,
                                                const Handler& operation, Json& arguments) {
  const Json& schema = operation.argumentSchema();
  const Result<> fits = validate(schema, arguments);
  if (textAt(arguments, "environmentId") == services.engine.environmentId() &&
      (operation.isForwardable() || !schema["properties"].contains("environmentId"))) {
    arguments.erase("environmentId");
  }
  std::vector<std::string> warnings;
  if (operation.form == Form::Tool) {
    const Strictness strictness = caller.isLink           ? Strictness::Tolerant
                                  : operation.onlyReads() ? Strictness::Reading
                                                          : Strictness::Strict;
    T3_LET(unknown, checkUnknownArguments(operation.name, schema, arguments, strictness));
    warnings = std::move(unknown);
  }
  if (!fits) {
    // A misspelt argument is the likely cause of a missing one.
    Result<Json> failure = std::unexpected(fits.error());
    addWarnings(failure, warnings);
    return std::unexpected(failure.error());
  }
  for (const auto& [name, value] : arguments.items()) {
    if (!operation.refusesUnknown.empty() && !schema["properties"].contains(name)) {
      return invalid("There is no argument {}. {}", ellipsize(oneLine(name), 80), operation.refusesUnknown);
    }
  }
  return warnings;
}

/// Nothing if the operation has no such argument.
std::optional<std::string> declaredText(const Handler& operation, const Json& arguments,
                                        std::string_view name) {
  return operation.argumentSchema()["properties"].contains(name) ? optionalTextAt(arguments, name)
                                                                 : std::nullopt;
}

Result<> checkRight(const auth::Caller& caller, std::string_view operation, Right right) {
  if (caller.may(right)) {
    return {};
  }
  if (caller.ceiling && caller.may(Right::Read)) {
    return fail(ErrorCode::ScopeRequired,
                "{} would change something, and this client is read-only. Connect again with more access.",
                operation);
  }
  const auth::Scope scope = scopeFor(right);
  return caller.has(scope)
             ? fail(ErrorCode::ScopeRequired,
                    "A status-only client may not use {}. Pair again without --status-only.", operation)
             : fail(ErrorCode::ScopeRequired, "{} needs the scope {}. Pair again with it.", operation,
                    nameOf(scope));
}

/// For every operation at once. Those that list or search narrow their own results.
Result<> checkNamesInReach(const Call& call, const Handler& operation) {
  if (!call.caller.reach) {
    return {};
  }
  if (call.given.threadId) {
    T3_LET(id, call.threadId());
    T3_LET(target, currentThread(call.engine, id));
    T3_TRY(checkReach(call.engine, call.caller, target.thread));
  }
  if (const auto prefix = declaredText(operation, call.arguments, "scheduledTaskId")) {
    T3_LET(task, store::scheduleByPrefix(call.engine.lookup(), *prefix));
    T3_TRY(checkReach(call.caller, task));
  }
  return {};
}

Result<Call> admit(Services& services, auth::Caller caller, const Handler& operation, Json arguments) {
  T3_TRY(checkOffered(caller, operation));
  T3_TRY(checkRight(caller, operation.name, operation.right));
  auto warnings = checkArguments(services, caller, operation, arguments);
  const Right right =
      operation.writes != nullptr && operation.writes(arguments) ? Right::Operate : operation.right;
  T3_TRY(checkRight(caller, operation.name, right));
  T3_TRY(warnings);
  const auto given = [&](std::string_view name) { return declaredText(operation, arguments, name); };
  Call call{{services,
             services.engine,
             std::move(caller),
             operation.name,
             {given("threadId"), given("projectId"), given("clientRequestId")},
             std::move(*warnings)},
            *services.workers,
            std::move(arguments)};
  // Looking is what makes a changed settings file take effect.
  const auto providers = services.engine.providers();
  const bool isHere = !isForAnotherMachine(operation, call.arguments);
  if (isHere) {
    resolveProviderNames(*providers, operation.argumentSchema(), call.arguments);
    T3_TRY(checkNamesInReach(call, operation));
  }
  if (call.caller.ceiling && right > Right::Read) {
    T3_TRY(checkLive(call.engine, call.caller));
    if (isHere && operation.argumentSchema()["properties"].contains("threadId")) {
      T3_LET(id, call.threadId());
      T3_LET(target, currentThread(call.engine, id));
      T3_TRY(checkMayChange(call.engine, call.caller, target.thread));
    }
  }
  return call;
}

/// That of the thread which the call names.
const core::Project* projectOfTarget(const Call& call) {
  if (!call.given.threadId) {
    return nullptr;
  }
  const auto target = currentThread(call.engine, call.threadId().value_or(core::ThreadId{}));
  return target ? call.engine.findProject(target->thread.projectId) : nullptr;
}

} // namespace

void resolveProviderNames(const engine::Providers& providers, const Json& schema, Json& arguments) {
  for (std::size_t index = 0; arguments.is_array() && index < arguments.size(); ++index) {
    resolveProviderNames(providers, member(schema, "items"), arguments[index]);
  }
  for (const auto& [name, property] : member(schema, "properties").items()) {
    const auto given = arguments.find(name);
    if (given != arguments.end() && name == "instanceId" && given->is_string()) {
      *given = providers.idOf(given->get<std::string>());
    } else if (given != arguments.end()) {
      resolveProviderNames(providers, property, *given);
    }
  }
}

Async<Result<Acknowledged>> Call::acknowledge(core::Input input) const {
  T3_CO_LET(receipt, co_await dispatch(std::move(input)));
  co_return Acknowledged{receipt.sequence};
}

auth::Scope missingScope(const auth::Caller& caller, const Handler& operation) {
  return scopeFor(caller.may(operation.right) ? Right::Operate : operation.right);
}

Async<Result<Json>> call(Services& services, auth::Caller caller, const Handler& operation, Json arguments) {
  try {
    T3_CO_LET(admitted, admit(services, std::move(caller), operation, std::move(arguments)));
    const bool isHere = !isForAnotherMachine(operation, admitted.arguments);
    const core::Project* project =
        isHere && operation.right == Right::Operate ? projectOfTarget(admitted) : nullptr;
    if (project != nullptr) {
      // A stop must work whatever has become of the folder, and the next call tries again.
      std::ignore = co_await followLinkedRoot(services.engine, *project);
    }
    auto work = isHere ? operation.run(admitted) : forward(admitted, operation);
    Result<Json> outcome = co_await std::move(work);
    addWarnings(outcome, admitted.warnings);
    T3_CO_LET(result, std::move(outcome));
    // A read may have waited, and what it found must not reach a session that has ended meanwhile.
    if (!admitted.caller.threadId && operation.name != LinkEnd::spec.name && operation.right <= Right::Read) {
      T3_CO_TRY(services.authority.peek(admitted.caller.id));
    }
    co_return std::move(result);
  } catch (const std::exception& error) {
    log::error("{} failed: {}", operation.name, error.what());
    co_return fail(ErrorCode::Internal, "Internal fault in {}. The daemon's log has the cause.",
                   operation.name);
  }
}

Async<Result<Json>> call(Services& services, auth::Caller caller, std::string tool, Json arguments) {
  resolveAlias(tool, arguments);
  const Handler* operation = services.table.find(tool);
  if (operation == nullptr || operation->form != Form::Tool) {
    co_return fail(ErrorCode::UnknownOperation,
                   "There is no operation \"{}\". GET /api/v1/openapi.json lists them.", ellipsize(tool, 80));
  }
  co_return co_await call(services, std::move(caller), *operation, std::move(arguments));
}

Opened open(Services& services, auth::Caller caller, const Handler& operation, Json arguments,
            const Backlog& backlog) {
  T3_LET(admitted, admit(services, std::move(caller), operation, std::move(arguments)));
  return operation.open(admitted, backlog);
}

} // namespace t3::ops
