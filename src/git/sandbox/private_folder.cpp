#include "private_folder.hpp"

#include "../names.hpp"
#include "../stored_files.hpp"
#include "../workbench.hpp"

#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <fcntl.h>
#include <sys/file.h>

namespace t3::git {
namespace {

constexpr std::size_t maxStateBytes = 256U << 20U;
constexpr std::size_t maxLooseRefs = 200'000;
constexpr std::size_t maxNoticesBytes = 16U << 10U;

template <class State>
auto tablesOf(State& state) {
  return std::array{&state.refs,       &state.madeBranches, &state.embedded,
                    &state.operations, &state.stashes,      &state.told};
}

template <class State>
auto textsOf(State& state) {
  return std::array{&state.givenBranch, &state.realIndex, &state.privateIndex, &state.realConfig,
                    &state.fetched};
}

Descriptor lockFile(const Path& file, int how) {
  Descriptor opened(open(file.c_str(), O_RDWR | O_CREAT | O_CLOEXEC, S_IRUSR | S_IWUSR));
  return opened && flock(opened.get(), how) == 0 ? std::move(opened) : Descriptor();
}

void addIfWellFormed(RefTable& refs, const std::string& name, std::string_view text) {
  const std::string value(trim(text));
  const auto target = after(symbolicPrefix, value);
  const bool isValue = target ? target->starts_with("refs/") && isValidRef(*target) : isObjectId(value);
  if (isValue && (name == "HEAD" || (name.starts_with("refs/") && isValidRef(name)))) {
    refs.try_emplace(name, value);
  }
}

} // namespace

PrivateFolder PrivateFolder::of(const Path& top) {
  const Path real = realPath(top);
  const GitFolders folders = gitFoldersOf(real).value_or(GitFolders{real / ".git", real / ".git"});
  const Path home = folders.own / "t3-sandbox";
  Runner git = quietlyIn(real).synced();
  std::erase(git.settings, "core.logAllRefUpdates=false");
  git.timeout = std::chrono::minutes(5);
  return {real, folders.own, folders.shared, home, process::UntrustedFolder(home / "git"), std::move(git)};
}

SyncState PrivateFolder::load() const {
  SyncState state;
  const Names fields = splitAtNul(readFile(home / "state", maxStateBytes).value_or(""));
  const auto texts = textsOf(state);
  if (fields.size() <= texts.size()) {
    return state;
  }
  std::size_t at = 0;
  for (std::string* text : texts) {
    *text = fields[at++];
  }
  state.logBytes = std::strtoull(fields[at++].c_str(), nullptr, 10);
  // An empty name ends each table.
  for (auto* table : tablesOf(state)) {
    for (; at + 1 < fields.size() && !fields[at].empty(); at += 2) {
      table->emplace_hint(table->end(), fields[at], fields[at + 1]);
    }
    ++at;
  }
  return state;
}

Result<> PrivateFolder::save(const SyncState& state) const {
  std::string text;
  for (const std::string* each : textsOf(state)) {
    text += *each + '\0';
  }
  text += std::to_string(state.logBytes) + '\0';
  for (const auto* table : tablesOf(state)) {
    for (const auto& [name, value] : *table) {
      text += joinWithNul({name, value});
    }
    text += '\0';
  }
  return replaceFile(home / "state", text, Durability::Unsynced);
}

void PrivateFolder::note(const std::string& notice) const {
  const std::string earlier = readFile(home / "notices", maxStateBytes).value_or("");
  if (earlier.size() < maxNoticesBytes && !earlier.contains(notice)) {
    std::ignore = replaceFile(home / "notices", earlier + notice + '\0', Durability::Unsynced);
  }
}

Descriptor PrivateFolder::lock() const {
  return lockFile(home / "syncing", LOCK_EX);
}

Descriptor PrivateFolder::use() const {
  return lockFile(home / "users", LOCK_SH);
}

bool PrivateFolder::isInUse() const {
  return !lockFile(home / "users", LOCK_EX | LOCK_NB);
}

Result<std::vector<ConfigEntry>> PrivateFolder::config() const {
  if (std::string stamp = process::stampOf(shared / "config"); !lastConfig || lastConfig->first != stamp) {
    const Runner plain{.folder = top, .variables = git.variables};
    T3_LET(fields, plain.fields({"config", "--list", "--show-scope", "--show-origin", "-z"}));
    lastConfig.emplace(std::move(stamp), std::vector<ConfigEntry>());
    for (std::size_t at = 0; at + 2 < fields.size(); at += 3) {
      lastConfig->second.push_back({fields[at], fields[at + 1], fields[at + 2]});
    }
  }
  return lastConfig->second;
}

Result<RefTable> PrivateFolder::realRefs() const {
  T3_LET(listing, git.text({"for-each-ref", "--format=%(refname) %(objectname) %(symref)", "refs/heads/",
                            "refs/tags/", "refs/remotes/", "refs/notes/", "refs/replace/"}));
  RefTable refs;
  for (const std::string_view line : split(listing, '\n')) {
    if (const auto parts = split(line, ' '); parts.size() > 1) {
      const bool isSymbolic = parts.size() > 2 && !parts[2].empty();
      refs.emplace(parts[0], isSymbolic ? symbolicPrefix + std::string(parts[2]) : std::string(parts[1]));
    }
  }
  if (!isFolder(shared / "reftable")) {
    T3_LET(head, readFile(own / "HEAD", 4096));
    refs["HEAD"] = trim(head);
    return refs;
  }
  T3_LET(branch, git.lookUp({"symbolic-ref", "--quiet", "HEAD"}));
  T3_LET(head, branch ? symbolicPrefix + *branch : git.text({"rev-parse", "HEAD"}));
  refs["HEAD"] = std::move(head);
  return refs;
}

RefTable PrivateFolder::privateRefs() const {
  RefTable refs;
  Names loose = inside.files("refs", maxLooseRefs);
  loose.emplace_back("HEAD");
  // Loose refs first: git packs one before it deletes its file.
  for (const std::string& name : loose) {
    addIfWellFormed(refs, name, inside.read(name, 4096).value_or(""));
  }
  const std::string packed = inside.read("packed-refs", maxStateBytes).value_or("");
  for (const std::string_view line : split(packed, '\n')) {
    if (const std::size_t space = line.find(' '); space != std::string_view::npos) {
      addIfWellFormed(refs, std::string(line.substr(space + 1)), line.substr(0, space));
    }
  }
  return refs;
}

bool isObjectId(std::string_view text) {
  return (text.size() == 40 || text.size() == 64) &&
         text.find_first_not_of("0123456789abcdef") == text.npos && text.find_first_not_of('0') != text.npos;
}

std::string entryIn(const RefTable& refs, const std::string& name) {
  return valueIn(refs, name).value_or("");
}

std::string headIn(const RefTable& refs) {
  const std::string head = entryIn(refs, "HEAD");
  const auto branch = after(symbolicPrefix, head);
  const std::string id = branch ? entryIn(refs, *branch) : head;
  return isObjectId(id) ? id : "";
}

std::string packRefs(const RefTable& refs) {
  std::string text = "# pack-refs with: sorted \n";
  for (const auto& [name, value] : refs) {
    if (name != "HEAD" && isObjectId(value)) {
      text += fmt::format("{} {}\n", value, name);
    }
  }
  return text;
}

bool predatesSandbox(const Path& top, const std::string& path) {
  const PrivateFolder folder = PrivateFolder::of(top);
  return !folder.exists() || folder.load().embedded.contains(path);
}

} // namespace t3::git
