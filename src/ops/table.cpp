#include "table.hpp"

#include "agent_tools.hpp"
#include "arguments.hpp"
#include "machines/machines.hpp"
#include "projects.hpp"
#include "rights.hpp"

#include "t3/base/log.hpp"
#include "t3/base/text.hpp"
#include "t3/store/automation.hpp"

#include <map>

namespace t3::ops {
namespace {

struct TableEntry {
  Operation operation;
  Json schema;
};

std::map<std::string_view, TableEntry>& table() {
  static auto entries = [] {
    std::map<std::string_view, TableEntry> all;
    for (const auto group :
         {launchOperations,      threadCommandOperations, threadReadOperations,  waitOperations,
          projectOperations,     serverOperations,        threadLifeOperations,  exportOperations,
          catalogueOperations,   accessOperations,        attachmentOperations,  inboxOperations,
          sandboxOperations,     usageOperations,         forkOperations,        importOperations,
          diffOperations,        revertOperations,        worktreeOperations,    vcsOperations,
          commitOperations,      cloneOperations,         delegateOperations,    taskOperations,
          capabilityOperations,  outputOperations,        scheduleOperations,    hookOperations,
          secretOperations,      limitOperations,         pullRequestOperations, qrCodeOperations,
          environmentOperations, placementOperations,     hostedTaskOperations,  preferenceOperations,
          shareOperations,       configMethods,           commandMethods,        threadMethods,
          shellMethods,          deletionOperations,      outsideOperations}) {
      for (const Operation& operation : group()) {
        all.emplace(operation.name, TableEntry{operation, nullptr});
      }
    }
    return all;
  }();
  return entries;
}

Description describe(const Operation& operation) {
  return {operation.name, operation.summary, operation.right, operation.form};
}

bool isForAnotherMachine(const Call& call) {
  return call.arguments.contains("environmentId") && isForwardable(call.operation);
}

/// Gives the warnings for the result. T3's own methods have none: its clients send more than t3d reads.
Result<std::vector<std::string>> checkArguments(const Services& services, const auth::Caller& caller,
                                                const Description& operation, Json& arguments) {
  const Json& schema = argumentSchema(operation);
  const Result<> fits = schema::validate(schema, arguments);
  if (textAt(arguments, "environmentId") == services.engine.environmentId() &&
      (isForwardable(operation.name) || !schema["properties"].contains("environmentId"))) {
    arguments.erase("environmentId");
  }
  std::vector<std::string> warnings;
  if (operation.form == Form::Tool) {
    const Strictness strictness = caller.isLink          ? Strictness::Tolerant
                                  : onlyReads(operation) ? Strictness::Reading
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
  return warnings;
}

/// For every operation at once. Those that list or search narrow their own results.
Result<> checkNamesInReach(const Call& call) {
  if (!call.caller.reach) {
    return {};
  }
  if (!call.text("threadId").empty()) {
    T3_LET(id, call.threadId());
    T3_LET(target, currentThread(call.engine, id));
    T3_TRY(checkReach(call.engine, call.caller, target.thread));
  }
  if (!call.text("scheduledTaskId").empty()) {
    T3_LET(task, store::scheduleByPrefix(call.engine.lookup(), call.text("scheduledTaskId")));
    T3_TRY(checkReach(call.caller, task));
  }
  return {};
}

Result<Call> admit(Services& services, auth::Caller caller, const Description& operation, Json arguments) {
  T3_TRY(checkOffered(caller, operation.name));
  const auto writes = table().at(operation.name).operation.writes;
  const bool alsoOperates = writes != nullptr && caller.may(operation.right) && writes(arguments);
  const Right right = alsoOperates ? Right::Operate : operation.right;
  if (const auth::Scope scope = scopeFor(right); !caller.may(right)) {
    if (caller.ceiling && caller.may(Right::Read)) {
      return fail(ErrorCode::ScopeRequired,
                  "{} would change something, and this client is read-only. Connect again with more access.",
                  operation.name);
    }
    return caller.has(scope) ? fail(ErrorCode::ScopeRequired,
                                    "A status-only client may not use {}. Pair again without --status-only.",
                                    operation.name)
                             : fail(ErrorCode::ScopeRequired, "{} needs the scope {}. Pair again with it.",
                                    operation.name, nameOf(scope));
  }
  const Json& schema = argumentSchema(operation);
  T3_LET(warnings, checkArguments(services, caller, operation, arguments));
  // Looking is what makes a changed settings file take effect.
  const auto providers = services.engine.providers();
  Call call{services,       services.engine,      std::move(caller),
            operation.name, std::move(arguments), std::move(warnings)};
  if (!isForAnotherMachine(call)) {
    resolveProviderNames(*providers, schema, call.arguments);
    T3_TRY(checkNamesInReach(call));
  }
  if (call.caller.ceiling && right != Right::Read && right != Right::SeeStatus) {
    T3_TRY(checkLive(call.engine, call.caller));
    if (member(schema, "properties").contains("threadId") && !isForAnotherMachine(call)) {
      T3_LET(id, call.threadId());
      T3_LET(target, currentThread(call.engine, id));
      T3_TRY(checkMayChange(call.engine, call.caller, target.thread));
    }
  }
  return call;
}

/// That of the thread which the call names, if that is on this machine.
const core::Project* projectOfTarget(const Call& call) {
  if (call.text("threadId").empty() || isForAnotherMachine(call)) {
    return nullptr;
  }
  const auto target = currentThread(call.engine, call.threadId().value_or(core::ThreadId{}));
  return target ? call.engine.findProject(target->thread.projectId) : nullptr;
}

} // namespace

Result<> Call::refuseUnknown(std::string_view advice) {
  warnings.clear();
  const Json& known = member(argumentSchema(findOperation(operation).value()), "properties");
  for (const auto& [name, value] : arguments.items()) {
    if (!known.contains(name)) {
      return invalid("There is no argument {}. {}", ellipsize(oneLine(name), 80), advice);
    }
  }
  return {};
}

Json noArguments() {
  return schema::object({});
}

bool onlyReads(const Description& operation) {
  return (operation.right == Right::SeeStatus || operation.right == Right::Read) &&
         table().at(operation.name).operation.writes == nullptr;
}

std::vector<Description> allOperations() {
  std::vector<Description> all;
  for (const auto& [name, entry] : table()) {
    all.push_back(describe(entry.operation));
  }
  return all;
}

std::optional<Description> findOperation(std::string_view name) {
  const auto found = table().find(name);
  return found == table().end() ? std::nullopt : std::optional(describe(found->second.operation));
}

auth::Scope missingScope(const auth::Caller& caller, const Description& operation) {
  return scopeFor(caller.may(operation.right) ? Right::Operate : operation.right);
}

const Json& argumentSchema(const Description& operation) {
  TableEntry& entry = table().at(operation.name);
  if (entry.schema.is_null()) {
    entry.schema = entry.operation.arguments();
    if (isForwardable(operation.name)) {
      entry.schema["properties"]["environmentId"] =
          schema::optional("", schema::text(256), "A linked machine.").schema;
    }
  }
  return entry.schema;
}

Task<Result<Json>> call(Services& services, auth::Caller caller, Description operation, Json arguments) {
  try {
    T3_CO_LET(admitted, admit(services, std::move(caller), operation, std::move(arguments)));
    const core::Project* project = operation.right == Right::Operate ? projectOfTarget(admitted) : nullptr;
    if (project != nullptr) {
      // A stop must work whatever has become of the folder, and the next call tries again.
      std::ignore = co_await followLinkedRoot(services.engine, *project);
    }
    const auto run = isForAnotherMachine(admitted) ? forward : table().at(operation.name).operation.run;
    Result<Json> outcome = co_await run(admitted);
    addWarnings(outcome, admitted.warnings);
    T3_CO_LET(result, std::move(outcome));
    // A read may have waited, and what it found must not reach a session that has ended meanwhile.
    if (!admitted.caller.threadId && operation.name != "link_end" &&
        (operation.right == Right::SeeStatus || operation.right == Right::Read)) {
      T3_CO_TRY(services.authority.peek(admitted.caller.id));
    }
    co_return std::move(result);
  } catch (const std::exception& error) {
    log::error("{} failed: {}", operation.name, error.what());
    co_return fail(ErrorCode::Internal, "Internal fault in {}. The daemon's log has the cause.",
                   operation.name);
  }
}

Task<Result<Json>> call(Services& services, auth::Caller caller, std::string tool, Json arguments) {
  resolveAlias(tool, arguments);
  const auto operation = findOperation(tool);
  if (!operation || operation->form != Form::Tool) {
    co_return fail(ErrorCode::UnknownOperation,
                   "There is no operation \"{}\". GET /api/v1/openapi.json lists them.", ellipsize(tool, 80));
  }
  co_return co_await call(services, std::move(caller), *operation, std::move(arguments));
}

Opened open(Services& services, auth::Caller caller, const Description& operation, Json arguments,
            const Backlog& backlog) {
  T3_LET(admitted, admit(services, std::move(caller), operation, std::move(arguments)));
  return table().at(operation.name).operation.open(admitted, backlog);
}

} // namespace t3::ops
