#include "commands.hpp"

#include "../names.hpp"
#include "private_folder.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/git/confinement.hpp"

#include <unistd.h>

#include <algorithm>

namespace t3::git {
namespace {

const HookGuard*& currentGuard() {
  thread_local const HookGuard* guard = nullptr;
  return guard;
}

/// Commands that read no working file and merge nothing.
constexpr std::array plainCommands{"commit-tree",  "config",     "fetch",      "for-each-ref", "log",
                                   "ls-tree",      "merge-base", "mktree",     "rev-list",     "rev-parse",
                                   "symbolic-ref", "take-in",    "update-ref", "write-tree"};

/// These run nothing of the checkout, and need the real git folder.
bool isKnownFilter(std::string command) {
  std::erase(command, '"');
  const auto words = split(trim(command), ' ');
  const Path program = words.empty() ? Path() : words.front();
  const bool isInstalled = program.is_absolute() || !program.has_parent_path();
  return words.empty() || command == "cat" || command == "true" ||
         (isInstalled && command.find_first_of(";&|$`") == std::string::npos &&
          (program.filename() == "git-lfs" || program.filename() == "git-crypt" ||
           command.starts_with("git lfs ")));
}

Names sandboxArgumentsFor(const Path& folder, const process::Environment& environment) {
  if (const SandboxEntry* entry = HookGuard::sandbox()) {
    return entry->argv;
  }
  const auto gitDir = environment.find("GIT_DIR");
  const Path file = gitDir == environment.end() ? PrivateFolder::of(folder).entryFile()
                                                : Path(gitDir->second) / "t3-sandbox/entry";
  Names arguments = splitAtNul(readFile(file, 1U << 20U).value_or(""));
  // The program may have moved since.
  arguments.insert(arguments.begin(), arguments.empty() ? 0 : 1, process::ownProgram());
  return arguments;
}

/// Where git would look, if the guard had not turned hooks off.
Result<Path> hooksFolderOf(const Path& top) {
  const HookGuard asConfigured(false);
  T3_LET(folder, Runner{.folder = top}.text({"rev-parse", "--git-path", "hooks"}));
  return top / folder;
}

bool isHook(const Path& file) {
  return access(file.c_str(), X_OK) == 0 && !isFolder(file);
}

Result<std::string> runAsHook(const Path& top, const Names& argv, const std::string& input) {
  const SandboxEntry* sandbox = HookGuard::sandbox();
  process::Command command =
      sandbox != nullptr ? *sandbox : process::Command{.environment = gitEnvironment()};
  command.cwd = top;
  command.argv.insert(command.argv.end(), argv.begin(), argv.end());
  T3_LET(finished, process::run(command, {.input = input, .timeout = std::chrono::minutes(30)}));
  if (!finished.status.succeeded()) {
    const std::string said = oneLine(trim(cleanUtf8(finished.errors)));
    return fail(ErrorCode::OperationFailed, "a hook {}{}, and said \"{}\".",
                process::describe(finished.status), sandbox != nullptr ? " in the sandbox" : "",
                lastBytes(said, 600));
  }
  return std::move(finished.output);
}

/// Takes the hooks' folder and a tree, and a message as its input. Prints the tree, and then the message.
constexpr const char* commitHooksScript = R"sh(
  hooks=$1 drafts=$(mktemp -d) folder=$(git rev-parse --absolute-git-dir)
message=$drafts/COMMIT_EDITMSG
  export GIT_INDEX_FILE="$(mktemp -u "$folder/t3-index-XXXXXX")" GIT_EDITOR=:
  trap 'rm -rf "$GIT_INDEX_FILE" "$drafts"' EXIT
  cat > "$message"
  test ! -e "$folder/index" || cp -p "$folder/index" "$GIT_INDEX_FILE"
  git read-tree --reset -i --no-recurse-submodules "$2"
  hook() { name=$1; shift; test ! -x "$hooks/$name" || "$hooks/$name" "$@" >&2 < /dev/null; }
  hook pre-commit
  hook prepare-commit-msg "$message" message
  hook commit-msg "$message"
  git write-tree
  cat "$message")sh";

} // namespace

HookGuard::HookGuard(bool wanted, std::optional<SandboxEntry> entry)
    : outer_(std::exchange(currentGuard(), this)), wanted_(wanted || entry), entry_(std::move(entry)) {}

HookGuard::~HookGuard() {
  currentGuard() = outer_;
}

bool HookGuard::inForce() {
  return currentGuard() != nullptr && currentGuard()->wanted_;
}

const SandboxEntry* HookGuard::sandbox() {
  return currentGuard() != nullptr && currentGuard()->entry_ ? &*currentGuard()->entry_ : nullptr;
}

Result<Names> confinedFilters(const Path& folder, const Names& arguments,
                              const process::Environment& environment) {
  const auto has = [&](const char* flag) { return std::ranges::count(arguments, flag) > 0; };
  const bool isPlain = std::ranges::count(plainCommands, arguments.front()) > 0 ||
                       (arguments.front() == "ls-files" && !has("--modified")) ||
                       (arguments.front() == "diff-tree" && has("--no-textconv")) ||
                       (arguments.front() == "hash-object" && has("--no-filters"));
  const Names sandbox = isPlain ? Names() : sandboxArgumentsFor(folder, environment);
  if (sandbox.empty()) {
    return {};
  }
  const std::string prefix =
      fmt::format("{} {} /bin/sh -c ", joined(sandbox, " ", quoteForShell), filterArgument);
  T3_LET(found,
         process::run({{"git", "config", "-z", "--get-regexp",
                        R"(^(filter\..*\.(clean|smudge|process)|merge\..*\.driver|diff\..*\.textconv)$)"},
                       folder,
                       environment}));
  Names settings{"core.fsmonitor=false"};
  for (const std::string& entry : splitAtNul(found.output)) {
    const std::string key = entry.substr(0, entry.find('\n'));
    const std::string command = entry.substr(std::min(key.size() + 1, entry.size()));
    if (isKnownFilter(command)) {
      continue;
    }
    if (key.ends_with(".driver")) {
      // A driver writes into the checkout, so git's own merge stands in.
      settings.push_back(key + "=git merge-file %A %O %B");
    } else if (key.ends_with(".process") || key.ends_with(".textconv")) {
      settings.push_back(fmt::format("{}={}{} sh", key, prefix,
                                     quoteForShell(command + (key.starts_with("diff") ? " \"$@\"" : ""))));
    } else {
      // Git quotes the file's name for one shell, so it goes to the inner one as an argument.
      settings.push_back(fmt::format("{}={}{} sh %f", key, replaced(prefix, "%", "%%"),
                                     quoteForShell(replaced(command, "%f", "\"$1\""))));
    }
  }
  return settings;
}

Result<> runHookInSandbox(const Path& top, const std::string& name, const Names& arguments,
                          const std::string& input) {
  return HookGuard::sandbox() != nullptr ? runHook(top, name, arguments, input) : Result<>();
}

Result<Names> installedHooks(const Path& top) {
  if (HookGuard::inForce() && HookGuard::sandbox() == nullptr) {
    return {};
  }
  T3_LET(hooks, hooksFolderOf(top));
  Names names;
  for (const Path& file : listFolder(hooks)) {
    if (isHook(file)) {
      names.push_back(file.filename());
    }
  }
  return names;
}

Result<> runHook(const Path& top, const std::string& name, const Names& arguments, const std::string& input) {
  T3_LET(hooks, hooksFolderOf(top));
  // Git LFS uploads outside, where the credentials are.
  Names argv{"/bin/sh", "-c", R"(export GIT_LFS_SKIP_PUSH=1; "$0" "$@" >&2)", hooks / name};
  argv.insert(argv.end(), arguments.begin(), arguments.end());
  T3_TRY(isHook(hooks / name) ? runAsHook(top, argv, input) : "");
  return {};
}

Result<CommitDraft> runCommitHooksInSandbox(const Path& top, CommitDraft draft) {
  return HookGuard::sandbox() != nullptr ? runCommitHooks(top, std::move(draft)) : draft;
}

Result<CommitDraft> runCommitHooks(const Path& top, CommitDraft draft) {
  T3_LET(hooks, hooksFolderOf(top));
  if (std::ranges::none_of(commitHooks, [&](const std::string& name) { return isHook(hooks / name); })) {
    return draft;
  }
  const PrivateFolder folder = PrivateFolder::of(top);
  T3_LET(output,
         runAsHook(top, {"/bin/sh", "-ec", commitHooksScript, "sh", hooks, draft.tree}, draft.message));
  const std::string tree = output.substr(0, output.find('\n'));
  if (!isObjectId(tree)) {
    return fail(ErrorCode::OperationFailed, "the hooks left no tree to commit.");
  }
  if (tree != draft.tree && HookGuard::sandbox() != nullptr) {
    const Descriptor lock = folder.lock();
    T3_TRY(takeInObjects(folder, folder.load(), {tree}));
  }
  return CommitDraft{tree, output.substr(std::min(tree.size() + 1, output.size()))};
}

} // namespace t3::git
