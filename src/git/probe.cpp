#include "probe.hpp"

#include "library.hpp"
#include "names.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <cstdlib>

namespace t3::git {
namespace {

using ConfigHandle = Handle<git_config, git_config_free>;

constexpr const char* settingsThatChangeReading =
    R"(^extensions\.|^remote\..*\.(promisor|partialclonefilter)$)";

// A defined filter does not count, only an attribute that uses it: installing git-lfs defines one
// for every repository. A conditional include may apply to the new worktree and not to this one.
constexpr const char* settingsThatChangeCheckout =
    R"(^(includeif|hook)\.|^(attr\.tree|feature\.manyfiles|index\.(sparse|skiphash)|worktree\.userelativepaths)"
    R"(|core\.(sparsecheckout|splitindex|hookspath|autocrlf|eol|worktree|sharedrepository))$)";

constexpr std::array checkoutHooks{"post-checkout", "post-index-change", "reference-transaction"};

// libgit2 skips the first two. It has its own code for the others, which need not match git's.
constexpr std::array convertingAttributes{"filter", "working-tree-encoding", "ident", "eol=crlf"};

constexpr std::size_t maxAttributesBytes = 1U << 20U;

/// Whether any level or included file gives a matching key a value other than "off".
bool usesSetting(git_repository* repository, const char* pattern) {
  const auto stopIfOn = [](const git_config_entry* entry, void*) {
    int on = 1;
    const std::string_view value = entry->value == nullptr ? "true" : entry->value;
    const bool off =
        value == "input" || value == "lf" || (git_config_parse_bool(&on, value.data()) == 0 && on == 0);
    return off ? 0 : 1;
  };
  ConfigHandle config;
  const int opened = git_repository_config_snapshot(Into(config), repository);
  return opened != 0 || git_config_foreach_match(config.get(), pattern, stopIfOn, nullptr) != 0;
}

bool converts(std::string_view attributes) {
  return std::ranges::any_of(splitLines(attributes), [](const std::string& line) {
    return !trim(line).starts_with('#') &&
           std::ranges::any_of(convertingAttributes, [&](const char* name) { return line.contains(name); });
  });
}

bool fileConverts(const Path& file) {
  if (!pathExists(file)) {
    return false;
  }
  const auto content = readFile(file, maxAttributesBytes);
  return !content || converts(*content);
}

Path variablePath(const char* name) {
  const char* value = std::getenv(name);
  return value == nullptr ? "" : value;
}

bool globalAttributesConvert(git_repository* repository) {
  ConfigHandle config;
  if (git_repository_config_snapshot(Into(config), repository) != 0) {
    return true;
  }
  git_buf named{};
  const Handle<git_buf, git_buf_dispose> owner(&named);
  if (const int code = git_config_get_path(&named, config.get(), "core.attributesfile");
      code != GIT_ENOTFOUND) {
    return code != 0 || Path(named.ptr).is_relative() || fileConverts(named.ptr);
  }
  const Path configHome = variablePath("XDG_CONFIG_HOME");
  return fileConverts((configHome.empty() ? variablePath("HOME") / ".config" : configHome) /
                      "git/attributes");
}

bool treeConverts(git_repository* repository, const std::string& commit) {
  const auto stopIfConverting = [](const char*, const git_tree_entry* entry, void* payload) {
    if (lowerAscii(git_tree_entry_name(entry)) != ".gitattributes") {
      return 0;
    }
    Handle<git_blob, git_blob_free> blob;
    const int found =
        git_blob_lookup(Into(blob), static_cast<git_repository*>(payload), git_tree_entry_id(entry));
    const bool stop = found != 0 || converts({static_cast<const char*>(git_blob_rawcontent(blob.get())),
                                              static_cast<std::size_t>(git_blob_rawsize(blob.get()))});
    return stop ? -1 : 0;
  };
  ObjectHandle tree;
  const int found = git_revparse_single(Into(tree), repository, (commit + "^{tree}").c_str());
  return found != 0 || git_tree_walk(reinterpret_cast<git_tree*>(tree.get()), GIT_TREEWALK_PRE,
                                     stopIfConverting, repository) != 0;
}

bool usesConversion(git_repository* repository, const std::string& commit) {
  return fileConverts(Path(git_repository_commondir(repository)) / "info/attributes") ||
         (!variableIsTrue("GIT_ATTR_NOSYSTEM") && fileConverts("/etc/gitattributes")) ||
         globalAttributesConvert(repository) || treeConverts(repository, commit);
}

bool usesHook(git_repository* repository) {
  const Path hooks = Path(git_repository_commondir(repository)) / "hooks";
  return std::ranges::any_of(checkoutHooks, [&](const char* name) { return pathExists(hooks / name); });
}

/// A split or sparse index fails to load.
bool indexLoads(git_repository* repository) {
  Handle<git_index, git_index_free> index;
  return git_repository_index(Into(index), repository) == 0;
}

bool replacesObjects(git_repository* repository) {
  const auto stop = [](const char*, void*) { return 1; };
  return git_reference_foreach_glob(repository, "refs/replace/*", stop, nullptr) != 0;
}

} // namespace

bool libraryFitsEnvironment() {
  constexpr std::array unknownToLibrary{"GIT_CONFIG_GLOBAL", "GIT_CONFIG_SYSTEM", "GIT_CONFIG_COUNT",
                                        "GIT_ATTR_SOURCE"};
  return std::ranges::none_of(unknownToLibrary,
                              [](const char* name) { return std::getenv(name) != nullptr; });
}

bool libraryCanRead(git_repository* repository) {
  return !usesSetting(repository, settingsThatChangeReading) && !replacesObjects(repository);
}

bool libraryCanCheckOut(git_repository* repository, const std::string& commit) {
  return !usesSetting(repository, settingsThatChangeCheckout) && !usesHook(repository) &&
         indexLoads(repository) && !usesConversion(repository, commit);
}

} // namespace t3::git
