#include "t3/base/text.hpp"
#include "t3/store/batches.hpp"
#include "t3/store/thread_lists.hpp"
#include "t3/workflows/overview.hpp"
#include "t3/workflows/projects.hpp"

namespace t3::workflows {
namespace {

/// The id of a thread that is gone must not come to mean one that has it in its title.
bool isWholeId(std::string_view name) {
  constexpr std::size_t uuidCharacters = 36;
  return name.size() == uuidCharacters &&
         name.find_first_not_of("0123456789abcdef-") == std::string_view::npos;
}

/// A companion stands for the thread that it is for.
Result<NamedThread> theOnlyThread(const std::vector<core::Thread>& found, std::string_view name, NamedBy by) {
  const auto meant = [](const core::Thread& thread) { return thread.companionOf.value_or(thread.id); };
  if (found.empty()) {
    return store::threadNotFound(name);
  }
  if (std::ranges::count(found, meant(found.front()), meant) == std::ssize(found)) {
    return NamedThread{meant(found.front()), by};
  }
  return invalid("\"{}\" fits several threads, such as {}. Give an id{}.", ellipsize(oneLine(name), 80),
                 joined(found, ", ",
                        [](const core::Thread& thread) {
                          return fmt::format("{:.8} ({})", thread.id.value, ellipsize(thread.title, 40));
                        }),
                 by == NamedBy::Title ? ", or more words" : "");
}

} // namespace

Result<NamedThread> findNamedThread(const Context& context, std::string_view name) {
  // A link ends in the id.
  const bool isLink = name.contains("t3-thread://");
  if (isLink) {
    name = name.substr(0, name.find_last_not_of(")>") + 1);
    name.remove_prefix(name.rfind('/') + 1);
  }
  // T3 Code's methods have a dot in their names. Its clients choose their own ids, and mean nothing else.
  const bool isOnlyId = isLink || isWholeId(name) || context.operation.contains('.');
  store::Reader& reader = context.engine.lookup();
  const auto& reach = context.caller.reach;
  if (name == "last" && !isOnlyId) {
    T3_LET(newest, store::newestThread(reader, reach));
    return theOnlyThread(newest, name, NamedBy::Last);
  }
  const core::ThreadId given{std::string(name)};
  const auto id = context.engine.liveThread(given) != nullptr ? given : reader.resolveThread(given.value);
  if (id || isOnlyId || id.error().code != ErrorCode::ThreadNotFound) {
    T3_TRY(id);
    return NamedThread{*id};
  }
  T3_LET(onBranch, store::threadsOnBranch(reader, given.value, reach));
  if (!onBranch.empty()) {
    return theOnlyThread(onBranch, name, NamedBy::Branch);
  }
  T3_LET(titled, store::threadsTitled(reader, name, reach));
  return theOnlyThread(titled, name, NamedBy::Title);
}

Result<NamedThread> findThreadAt(const Context& context, const Path& path) {
  for (Path top = path; top.has_relative_path(); top = top.parent_path()) {
    T3_LET(found, store::threadsAtPath(context.engine.lookup(), top.string(), context.caller.reach));
    if (!found.empty()) {
      return theOnlyThread(found, top.string(), NamedBy::Folder);
    }
  }
  return fail(ErrorCode::ThreadNotFound, "{} is in no thread's worktree. Give an id from `t3 ls`, or `last`.",
              path.string());
}

Async<Result<store::ThreadFilter>> filterFor(const Context& context, ThreadSelection selection) {
  store::ThreadFilter filter{.withDelegated = false,
                             .reach = context.caller.reach,
                             .since = selection.since,
                             .labels = std::move(selection.labels)};
  if (selection.projectId) {
    T3_CO_LET(project, projectByPrefix(context.engine, *selection.projectId));
    filter.projectId = project.id;
  }
  if (const auto& prefix = selection.batchId) {
    T3_CO_LET(batch, store::batchNamed(context.engine.lookup(), *prefix, filter.projectId));
    filter.batchId = batch.id;
  }
  co_return filter;
}

} // namespace t3::workflows
