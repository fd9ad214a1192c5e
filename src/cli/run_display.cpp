#include "run_display.hpp"

#include "output.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/text.hpp"
#include "t3/core/run.hpp"

namespace t3::cli {
namespace {

constexpr std::size_t maxActionCharacters = 160;
constexpr std::string_view setupTitle = "Setup: ";
constexpr std::string_view checkTitle = "Check";

constexpr auto actionLabels = std::to_array<std::pair<std::string_view, std::string_view>>({
    {core::CommandExecution::type, "run"},
    {core::FileChange::type, "edit"},
    {core::FileSearch::type, "search"},
    {core::WebSearch::type, "web"},
    {core::DynamicTool::type, "tool"},
    {core::SystemNotice::type, "note"},
});

bool isSpeech(const WatchedItem& item) {
  return item.type == core::AssistantMessage::type || item.type == core::ProposedPlan::type;
}

/// The output of a setup script or a check is shown too, since it can take minutes.
bool isJob(const WatchedItem& item) {
  return item.type == core::CommandExecution::type &&
         (item.title.starts_with(setupTitle) || item.title == checkTitle);
}

/// Like "[run] make test". Empty for an item that is no action, or whose input has yet to come.
std::string describeAction(const WatchedItem& item) {
  if (isJob(item)) {
    return plainLine(item.title == checkTitle
                         ? "[check] " + ellipsize(oneLine(item.input), maxActionCharacters)
                         : "[setup] " + ellipsize(item.title.substr(setupTitle.size()), maxActionCharacters));
  }
  const auto* const label =
      std::ranges::find_if(actionLabels, [&](const auto& entry) { return entry.first == item.type; });
  if (label == actionLabels.end() || (item.input.empty() && core::isOpen(item.status))) {
    return {};
  }
  std::string detail = item.input.empty() ? item.title : item.input;
  if (item.type == core::SystemNotice::type) {
    detail = item.text;
  } else if (item.type == core::DynamicTool::type && !detail.starts_with(item.title)) {
    detail = item.title + ' ' + detail;
  }
  return plainLine(fmt::format("[{}] {}", label->second, ellipsize(oneLine(detail), maxActionCharacters)));
}

void drawTasks(const Json& parent, const std::string& indent, std::string& lines) {
  const Json& tasks = arrayAt(parent, "tasks");
  for (const Json& task : tasks) {
    const bool isLast = &task == &tasks.back();
    std::string state = textAt(task, "workState") == "waiting_for_children" ? "waiting for its tasks"
                                                                            : textAt(task, "status");
    for (const std::string& detail :
         {textAt(member(task, "failure"), "code"), describeCheck(member(task, "verification"))}) {
      state += detail.empty() ? "" : ", " + detail;
    }
    if (const Json& later = member(task, "laterRun"); later.is_object()) {
      const std::string check = describeCheck(member(later, "verification"));
      state += fmt::format("; since then {}{}{}", textAt(later, "status"), check.empty() ? "" : ", ", check);
    }
    lines += plainLine(fmt::format("{}{} {:.8}  {}  ({})", indent, isLast ? "└─" : "├─",
                                   textAt(task, "childThreadId"), textAt(task, "title"), state)) +
             '\n';
    drawTasks(task, indent + (isLast ? "   " : "│  "), lines);
  }
}

} // namespace

std::string describeCheck(const Json& verification) {
  if (verification.is_null()) {
    return "";
  }
  const auto edits = decode<std::vector<core::CheckEdit>>(arrayAt(verification, "edits"));
  const std::string edited = edits ? core::describeEdits(core::countEdits(*edits)) : "";
  return fmt::format("check {} on attempt {}{}{}", textAt(verification, "status"),
                     integerAt(verification, "attempts").value_or(1), edited.empty() ? "" : "; the change ",
                     edited);
}

std::string listEdits(const Json& verification) {
  std::string lines;
  for (const Json& edit : arrayAt(verification, "edits")) {
    std::string kind = textAt(edit, "kind");
    std::ranges::replace(kind, '_', ' ');
    lines += plainLine(fmt::format("  {}: {}", kind, textAt(edit, "path"))) + '\n';
  }
  return lines;
}

std::string describeCheckEdits(const Json& thread) {
  return core::describeEdits(
      decode<core::CheckEditCounts>(member(thread, "checkEdits")).value_or(core::CheckEditCounts{}));
}

std::string drawTree(const Json& tree) {
  const Json& thread = member(tree, "thread");
  std::string lines = plainLine(fmt::format("{:.8}  {}  ({})", textAt(thread, "threadId"),
                                            textAt(thread, "title"), textAt(thread, "state"))) +
                      '\n';
  drawTasks(tree, "", lines);
  return lines;
}

void Transcript::show(const RunState& state) {
  for (const WatchedItem& item : state.items) {
    showAction(item);
    if (isSpeech(item) || isJob(item)) {
      showText(item);
    }
    if (item.exitCode.value_or(0) != 0 && !core::isOpen(item.status)) {
      endLine();
      writeText(stream_, plainLine(fmt::format("[exit {}] {}", *item.exitCode,
                                               ellipsize(oneLine(item.input), maxActionCharacters))) +
                             '\n');
    }
  }
}

void Transcript::endLine() {
  if (std::exchange(midLine_, false)) {
    writeText(stream_, "\n");
  }
}

void Transcript::showText(const WatchedItem& item) {
  if (item.text.empty()) {
    return;
  }
  if (std::exchange(speaking_, item.position) != item.position) {
    endLine();
  }
  writeText(stream_, item.text);
  midLine_ = !item.text.ends_with('\n');
}

void Transcript::showAction(const WatchedItem& item) {
  if (const std::string line = describeAction(item);
      !line.empty() && announced_.insert(item.position).second) {
    endLine();
    writeText(stream_, line + '\n');
  }
  if (!core::isOpen(item.status)) {
    announced_.erase(item.position);
  }
}

ProgressLine::~ProgressLine() {
  draw("");
}

bool ProgressLine::possible() {
  const char* const terminal = std::getenv("TERM");
  return isTerminal(stderr) && (terminal == nullptr || std::string_view(terminal) != "dumb");
}

void ProgressLine::show(const RunState& state) {
  for (const WatchedItem& item : state.items) {
    if (isSpeech(item)) {
      activity_ = "writing";
    } else if (item.type == core::Reasoning::type) {
      activity_ = "thinking";
    } else if (std::string action = describeAction(item); !action.empty()) {
      activity_ = std::move(action);
    }
  }
  if (state.status == "waiting") {
    draw(activity_.starts_with("[check]") ? activity_ : "taking a checkpoint…");
    return;
  }
  draw(activity_.empty() ? state.status + "…" : state.status + ": " + activity_);
}

void ProgressLine::showDaemonAway() {
  draw("waiting for the daemon to come back…");
}

void ProgressLine::draw(std::string line) {
  if (line != drawn_) {
    drawn_ = std::move(line);
    // Wrapping is off while it is written, since a line that wrapped could not be erased.
    std::fputs(fmt::format("\r\033[K\033[?7l{}\033[?7h\r", drawn_).c_str(), stderr);
  }
}

} // namespace t3::cli
