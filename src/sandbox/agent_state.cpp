#include "agent_state.hpp"

#include "home.hpp"
#include "session_database.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/json.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <fcntl.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <algorithm>

namespace t3::sandbox {
namespace {

using process::stampOf;
using process::UntrustedFolder;

constexpr std::size_t maxSignInBytes = 1U << 20U;
constexpr std::size_t maxOwnFiles = 5000;
constexpr std::size_t maxUsersFiles = 500'000;

/// Any other folder is taken for state, which a new release may add to at any time.
constexpr std::array folderOfSettings{
    "agents",   "bin",     "commands", "extensions", "hooks", "instructions", "local",  "output-styles",
    "packages", "plugins", "policies", "prompts",    "rules", "scripts",      "skills", "themes"};

bool isHistory(const std::string& name) {
  return std::ranges::any_of(
      std::array{".jsonl", ".sqlite", ".db", ".log", ".lock", "history", ".claude.json"},
      [&](const char* part) { return name.contains(part); });
}

/// A renewal changes tokens and times. An entry of another kind might name a command or a server.
bool isRenewalOf(const Json& renewed, const Json& before) {
  if (!renewed.is_object() || !before.is_object()) {
    const bool isAddress = renewed.is_string() && renewed.get_ref<const std::string&>().contains("://");
    return !renewed.is_object() && !before.is_object() && (renewed == before || !isAddress);
  }
  return textAt(renewed, "type") == textAt(before, "type") &&
         std::ranges::all_of(
             before.items(),
             [&](const auto& each) { return !each.value().is_object() || renewed.contains(each.key()); }) &&
         std::ranges::all_of(renewed.items(), [&](const auto& each) {
           return isRenewalOf(each.value(), member(before, each.key()));
         });
}

Result<> lendProjectsFile(const View& view) {
  const Path file = placeOf(view.needs.projectsFile);
  const auto standIn = view.standIns.find(file.parent_path());
  auto settings = parseJson(readFile(file, 64U << 20U).value_or(""), anyJsonValues);
  if (standIn == view.standIns.end() || !settings || !settings->is_object()) {
    return {};
  }
  Json own = Json::object();
  for (const auto& [folder, project] : member(*settings, "projects").items()) {
    if (liesIn(view.command.cwd, folder) || liesIn(view.plan.project, folder)) {
      own[folder] = project;
    }
  }
  (*settings)["projects"] = std::move(own);
  return UntrustedFolder(standIn->second).write(file.filename(), dumpJson(*settings));
}

/// A private git folder does not lead to the main checkout, so the worktree takes over the project's entry.
Result<> lendTrust(const View& view) {
  const Path& file = view.needs.trustFile;
  const std::string text = readFile(file, 16U << 20U).value_or("");
  const Path checkout = realPath(view.plan.checkout);
  const auto main = drivers::mainCheckoutOf(checkout, readFile(checkout / ".git", 8192).value_or(""));
  const std::string worktree = dumpJson(checkout.string());
  if (!main || text.contains(worktree)) {
    return {};
  }
  const std::string project = realPath(*main);
  std::string changed;
  std::string table;
  for (const std::string_view each : split(text, '\n')) {
    std::string line(each);
    table = trim(each).starts_with('[') ? std::string(trim(each)) : table;
    const bool namesProjects = trim(each).starts_with("projects") || table.starts_with("[projects");
    for (const std::string& key : {dumpJson(project), "'" + project + "'"}) {
      if (const std::size_t at = line.find(key); namesProjects && at != std::string::npos) {
        line.replace(at, key.size(), worktree);
      }
    }
    changed += line + "\n";
  }
  const UntrustedFolder standIn(stateFolderOf(view.plan.threadFolder, file.parent_path()));
  return changed.contains(worktree) ? standIn.write(file.filename(), changed) : Result<>();
}

Result<> lendDatabase(const View& view) {
  const Path& source = view.needs.database;
  const UntrustedFolder standIn(stateFolderOf(view.plan.threadFolder, source.parent_path()));
  if (!pathExists(source) || standIn.open(source.filename())) {
    return {};
  }
  T3_LET(folder, view.scratch("database"));
  // Otherwise the agent makes its own, and the thread gives it the latest messages.
  return copyOneSession(source, folder / "copy", view.plan.resumeId)
             ? standIn.copyIn(folder / "copy", source.filename())
             : Result<>();
}

/// For a fork, whose source's conversation may be in a database.
Result<> copySourcesState(const Path& source, const Path& standIn) {
  const UntrustedFolder from(source);
  for (const std::string& file : from.files("", maxOwnFiles)) {
    if (const Descriptor opened = from.open(file)) {
      T3_TRY(UntrustedFolder(standIn).copyIn(process::pathTo(opened), file));
    }
  }
  return {};
}

} // namespace

Path stateFolderOf(const Path& threadFolder, const Path& folder) {
  return threadFolder / ("state-" + toHex(sha256(folder.string())).substr(0, 8));
}

Result<AgentState> AgentState::lend(View& view, const Credentials& credentials) {
  AgentState state;
  for (const Path& folder : view.needs.settingsFolders) {
    T3_TRY(state.lendFolder(view, credentials, folder, true));
  }
  for (const Path& folder : view.needs.state) {
    T3_TRY(state.lendFolder(view, credentials, folder, false));
  }
  T3_TRY(view.needs.projectsFile.empty() ? Result<>() : lendProjectsFile(view));
  T3_TRY(view.needs.trustFile.empty() ? Result<>() : lendTrust(view));
  T3_TRY(view.needs.database.empty() ? Result<>() : lendDatabase(view));
  T3_TRY(state.state_ ? state.lendConversations(view) : Result<>());
  for (const std::string& folder : view.plan.stateDirs) {
    T3_TRY(isFolder(folder) ? Result<>() : makePrivateFolder(folder));
    view.mounts.allowWriting(folder);
  }
  return state;
}

Result<> AgentState::lendFolder(View& view, const Credentials& credentials, const Path& folder,
                                bool isSettings) {
  const Path real = realPath(folder);
  const Path standIn = view.standIns[real] = stateFolderOf(view.plan.threadFolder, folder);
  T3_TRY(makePrivateFolder(standIn));
  if (!view.plan.sourceFolder.empty()) {
    T3_TRY(copySourcesState(stateFolderOf(view.plan.sourceFolder, folder), standIn));
  }
  if (const auto above = view.standIns.find(placeOf(folder).parent_path());
      above != view.standIns.end() && real != placeOf(folder)) {
    T3_TRY(UntrustedFolder(above->second).link(real, folder.filename()));
  }
  view.mounts.substitute(real, standIn, Access::Writable);
  for (const Path& entry : listFolder(real)) {
    const std::string name = entry.filename();
    const bool isNamed = view.agentSettings.contains(fmt::format("{}/{}/", folder.filename().string(), name));
    const bool isLent = isFolder(entry)
                            ? isSettings || isNamed || std::ranges::count(folderOfSettings, name) > 0
                            : !isHistory(name);
    if (isLent && folder / name != view.needs.conversations) {
      lendEntry(view, credentials, entry, standIn);
    }
  }
  if (view.needs.ownedLocks.parent_path() == folder) {
    UntrustedFolder(standIn).remove(view.needs.ownedLocks.filename());
  }
  for (const Path& lock : view.needs.locks) {
    if (lock.parent_path() == folder && isFolder(real)) {
      T3_TRY(makePrivateFolder(lock));
      T3_TRY(UntrustedFolder(standIn).makeFolder(lock.filename()));
      view.mounts.allowWriting(lock);
    }
  }
  for (const Path& file : view.needs.signIns) {
    if (file.parent_path() == folder) {
      // Also where the user's is a link, and where the user has signed out.
      const std::string text = readFile(file, maxSignInBytes).value_or("");
      UntrustedFolder(standIn).remove(file.filename());
      T3_TRY(text.empty() ? Result<>() : UntrustedFolder(standIn).write(file.filename(), text));
      signIns_.push_back({file, UntrustedFolder(standIn), text});
    }
  }
  if (!view.needs.conversations.empty() && liesIn(view.needs.conversations, folder)) {
    conversations_ = view.needs.conversations;
    state_.emplace(standIn);
    inState_ = conversations_.lexically_relative(folder);
  }
  return {};
}

Result<> AgentState::lendConversations(const View& view) {
  prefix_ = view.needs.conversationPrefix;
  listFile_ = state_->top().string() + ".shared";
  const std::string list = readFile(listFile_, 1U << 20U).value_or("");
  for (const std::string_view file : split(list, '\n')) {
    shared_.emplace(file, "");
  }
  shared_.erase("");
  const UntrustedFolder users(conversations_);
  for (const Path& path : view.needs.copied) {
    const Path inner = path.lexically_relative(conversations_);
    for (const std::string& file :
         isFolder(path) ? users.files(inner, maxOwnFiles) : std::vector{inner.string()}) {
      std::ignore = state_->copyIn(conversations_ / file, inState_ / file);
    }
  }
  // One that began outside the sandbox.
  const std::string id = view.plan.resumeId.substr(0, view.needs.idCharacters);
  const auto hasId = [&](const std::string& file) { return file.contains(id); };
  if (!id.empty() && std::ranges::none_of(state_->files(inState_, maxOwnFiles), hasId)) {
    for (const std::string& file : users.files("", maxUsersFiles)) {
      if (hasId(file) && view.plan.sourceFolder.empty()) {
        remember(file);
      } else if (hasId(file)) {
        T3_TRY(state_->copyIn(conversations_ / file, inState_ / file));
      }
    }
  }
  // The conversation may have gone on in a terminal.
  for (auto& [file, stamp] : shared_) {
    const Descriptor own = state_->open(inState_ / file);
    std::error_code ignored;
    if (users.open(file) && (!own || fs::last_write_time(conversations_ / file, ignored) >
                                         fs::last_write_time(process::pathTo(own), ignored))) {
      T3_TRY(state_->copyIn(conversations_ / file, inState_ / file));
    }
  }
  sync();
  return {};
}

void AgentState::remember(const std::string& file) {
  shared_.emplace(file, "");
  const std::string list = joined(shared_, "", [](const auto& entry) { return entry.first + "\n"; });
  std::ignore = replaceFile(listFile_, list, Durability::Unsynced);
}

void AgentState::shareConversation(const std::string& file) {
  const Path real = conversations_ / file;
  const bool isConversation =
      file.ends_with(".jsonl") || file.ends_with(".project_root") || file.ends_with("workspace.yaml");
  if (!shared_.contains(file)) {
    if (!isConversation || !file.starts_with(prefix_) || file.contains('\n') || !stampOf(real).empty()) {
      return;
    }
    remember(file);
  }
  const std::string stamp = stampOf(state_->top() / inState_ / file);
  const Descriptor own =
      std::exchange(shared_[file], stamp) == stamp ? Descriptor() : state_->open(inState_ / file);
  std::error_code problem;
  if (!own || fs::equivalent(process::pathTo(own), real, problem)) {
    return;
  }
  // With a hard link, each side has at once what the other appends.
  fs::create_directories(real.parent_path(), problem);
  const Path draft = real.string() + ".t3-new";
  unlink(draft.c_str());
  if (linkat(AT_FDCWD, process::pathTo(own).c_str(), AT_FDCWD, draft.c_str(), AT_SYMLINK_FOLLOW) != 0 ||
      rename(draft.c_str(), real.c_str()) != 0) {
    std::ignore = process::copyOpenFile(own, real);
  }
}

void AgentState::sync() {
  for (SignIn& signIn : signIns_) {
    const std::string real = readFile(signIn.real, maxSignInBytes).value_or("");
    const std::string own = signIn.folder.read(signIn.real.filename(), maxSignInBytes).value_or("");
    // Either may be half written.
    const auto renewed = real != signIn.agreed ? parseJson(real) : own != real ? parseJson(own) : Json();
    if (!renewed || !renewed->is_object()) {
      continue;
    }
    if (real != signIn.agreed) {
      signIn.agreed = signIn.folder.write(signIn.real.filename(), real) ? real : signIn.agreed;
    } else if (!renewed->empty() && isRenewalOf(*renewed, parseJson(real).value_or(Json()))) {
      signIn.agreed = replaceFile(realPath(signIn.real), own) ? own : signIn.agreed;
    }
  }
  for (const Path file : state_ ? state_->files(inState_, maxOwnFiles) : std::vector<std::string>()) {
    shareConversation(file.lexically_normal().lexically_relative(inState_));
  }
}

} // namespace t3::sandbox
