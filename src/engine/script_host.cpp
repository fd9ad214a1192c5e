#include "script_host.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/sandbox.hpp"

namespace t3::engine {
namespace {

constexpr std::size_t maxScriptLogBytes = 128U << 10U;

/// A script's next run takes the file over. It goes with the thread's sandbox.
Path scriptLogOf(const config::Layout& layout, const core::ThreadId& threadId, const core::ScriptRun& run) {
  const std::string key = fmt::format("{} {} {}", nameOf(run.role), run.script.id, run.script.name);
  return sandboxFolderOf(layout, threadId.value) / "script-logs" / toHex(sha256(key)).substr(0, 32);
}

struct ScriptLog {
  std::uint64_t end = 0;
  std::string tail;
};

/// Its first line has the run's id and the offset.
ScriptLog loadScriptLog(const Path& file, const core::ScriptRun& run) {
  const std::string text = readFile(file, 2 * maxScriptLogBytes).value_or("");
  const std::string start = run.id.value + " ";
  const auto end = text.starts_with(start)
                       ? leadingNumber<std::uint64_t>(std::string_view(text).substr(start.size()))
                       : std::nullopt;
  return end ? ScriptLog{*end, cleanUtf8(std::string_view(text).substr(text.find('\n') + 1))}
             : ScriptLog{run.outputOffset};
}

} // namespace

std::string readScriptLog(const config::Layout& layout, const core::ThreadId& threadId,
                          const core::ScriptRun& run) {
  return loadScriptLog(scriptLogOf(layout, threadId, run), run).tail;
}

ScriptHost::ScriptHost(Loop& loop, const config::Layout& layout, const core::ThreadId& threadId,
                       const core::ScriptRun& run, Callback<core::ScriptEnded> ended)
    : id_(run.id), file_(scriptLogOf(layout, threadId, run)), ended_(std::move(ended)) {
  ScriptLog saved = loadScriptLog(file_, run);
  tail_ = std::move(saved.tail);
  job_.emplace(loop, layout.agents() / id_.value, saved.end,
               [this](const core::Input& input) { onInput(input); });
}

void ScriptHost::onInput(const core::Input& input) {
  const auto* output = input.as<core::JobOutput>();
  if (output == nullptr) {
    std::exchange(ended_, nullptr)({id_, *input.as<core::JobEnded>(), tail_});
    return;
  }
  tail_ = std::string(lastBytes(tail_ + output->text, maxScriptLogBytes));
  if (makePrivateFolder(file_.parent_path()) &&
      replaceFile(file_, fmt::format("{} {}\n{}", id_.value, output->offset, tail_), Durability::Unsynced)) {
    job_->saved(output->offset);
  }
}

} // namespace t3::engine
