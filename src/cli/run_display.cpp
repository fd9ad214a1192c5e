#include "run_display.hpp"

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
         (item.title.value_or("").starts_with(setupTitle) || item.title.optional() == checkTitle);
}

/// Like "[run] make test". Empty for an item that is no action, or whose input has yet to come.
std::string describeAction(const WatchedItem& item) {
  const string title = item.title.value_or("");
  const string input = item.input.value_or("");
  if (isJob(item)) {
    return plainLine(title == checkTitle
                         ? "[check] " + ellipsize(oneLine(input), maxActionCharacters)
                         : "[setup] " + ellipsize(title.substr(setupTitle.size()), maxActionCharacters));
  }
  const auto* const label =
      std::ranges::find_if(actionLabels, [&](const auto& entry) { return entry.first == item.type; });
  if (label == actionLabels.end() || (input.empty() && core::isOpen(item.status))) {
    return {};
  }
  // A render's input is its id.
  if (item.type == core::SystemNotice::type && !input.empty()) {
    return plainLine(fmt::format("[render] {} (t3 file link {})", item.text, input));
  }
  std::string detail = input.empty() ? title : input;
  if (item.type == core::SystemNotice::type) {
    detail = item.text;
  } else if (item.type == core::DynamicTool::type && !detail.starts_with(title)) {
    detail = title + ' ' + detail;
  }
  return plainLine(fmt::format("[{}] {}", label->second, ellipsize(oneLine(detail), maxActionCharacters)));
}

using LaunchedBy = std::multimap<core::ThreadId, const ThreadSummary*>;

void drawLaunched(const LaunchedBy& launched, const core::ThreadId& maker, const string& indent,
                  string& lines) {
  for (auto [next, end] = launched.equal_range(maker); next != end;) {
    const ThreadSummary& thread = *(next++)->second;
    lines +=
        plainLine(fmt::format("{}{} {:.8}  {}  (launched, {})", indent, next == end ? "└─" : "├─",
                              thread.outline.threadId.value, thread.outline.title, nameOf(thread.state))) +
        '\n';
    drawLaunched(launched, thread.outline.threadId, indent + (next == end ? "   " : "│  "), lines);
  }
}

void drawTasks(const vector<TaskBranch>& tasks, const LaunchedBy& launched, const core::ThreadId& parent,
               const string& indent, string& lines) {
  const auto detail = [](std::string_view text) { return text.empty() ? "" : fmt::format(", {}", text); };
  for (const auto& [task, later, children] : tasks) {
    const bool isLast = &task == &tasks.back().outline && !launched.contains(parent);
    const Attempt& attempt = task.attempt;
    string state(task.workState == TaskProgress::WaitingForChildren ? "waiting for its tasks"
                                                                    : nameOf(attempt.status));
    state += detail(attempt.failure ? nameOf(attempt.failure->failure.code) : "") +
             detail(describeCheck(attempt.verification));
    if (later) {
      state +=
          fmt::format("; since then {}{}", nameOf(later->status), detail(describeCheck(later->verification)));
    }
    lines += plainLine(fmt::format("{}{} {:.8}  {}  ({})", indent, isLast ? "└─" : "├─",
                                   task.childThreadId.value_or(core::ThreadId{}).value, task.title, state)) +
             '\n';
    drawTasks(children, launched, task.childThreadId.value_or(core::ThreadId{}),
              indent + (isLast ? "   " : "│  "), lines);
  }
  drawLaunched(launched, parent, indent, lines);
}

} // namespace

string describeCheck(const optional<core::Verification>& verification) {
  if (!verification) {
    return "";
  }
  const string edited = core::describeEdits(core::countEdits(verification->edits));
  return fmt::format("check {} on attempt {}{}{}", nameOf(verification->status), verification->attempts,
                     edited.empty() ? "" : "; the change ", edited);
}

string listEdits(const optional<core::Verification>& verification) {
  string lines;
  for (const core::CheckEdit& edit : verification.value_or(core::Verification{}).edits) {
    string kind(nameOf(edit.kind));
    std::ranges::replace(kind, '_', ' ');
    lines += plainLine(fmt::format("  {}: {}", kind, edit.path)) + '\n';
  }
  return lines;
}

string drawTree(const ThreadTree::Result& tree) {
  const ThreadOutline& thread = tree.thread.outline;
  string lines = plainLine(fmt::format("{:.8}  {}  ({})", thread.threadId.value, thread.title,
                                       nameOf(tree.thread.state))) +
                 '\n';
  LaunchedBy launched;
  for (const LaunchedThread& each : tree.launched) {
    launched.emplace(each.launchedBy, &each.thread);
  }
  drawTasks(tree.tasks, launched, thread.threadId, "", lines);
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
      writeText(stream_,
                plainLine(fmt::format("[exit {}] {}", *item.exitCode,
                                      ellipsize(oneLine(item.input.value_or("")), maxActionCharacters))) +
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
  return isTerminal(stderr) && ownVariable("TERM") != "dumb";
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
  if (state.status == core::ThreadStatus::Waiting) {
    draw(activity_.starts_with("[check]") ? activity_ : "taking a checkpoint…");
    return;
  }
  draw(string(nameOf(state.status)) + (activity_.empty() ? "…" : ": " + activity_));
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
