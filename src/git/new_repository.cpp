#include "checkout.hpp"
#include "folders.hpp"

#include "t3/base/form.hpp"
#include "t3/base/text.hpp"
#include "t3/git/branches.hpp"

#include <unistd.h>

#include <algorithm>

namespace t3::git {
namespace {

struct SplitUrl {
  /// With nothing before the host that could be a secret.
  std::string bare;
  /// Such as "https://host:8443".
  std::string site;
  OptionalName login;
};

SplitUrl splitUrl(const std::string& url) {
  const std::size_t scheme = url.find("://");
  if (scheme == std::string::npos) {
    return {.bare = url};
  }
  const std::size_t start = scheme + 3;
  const std::size_t end = std::min(url.find('/', start), url.size());
  const std::size_t at = url.rfind('@', end);
  if (at == std::string::npos || at < start) {
    return {.bare = url};
  }
  const std::string login = url.substr(start, at - start);
  const std::string front = url.substr(0, start);
  if (!lowerAscii(front).starts_with("http")) {
    return {.bare = front + login.substr(0, login.find(':')) + url.substr(at)};
  }
  // A user name alone is often a token.
  return {
      .bare = front + url.substr(at + 1), .site = front + url.substr(at + 1, end - at - 1), .login = login};
}

/// Hands git the login through its environment, so that it is in no argument and no file.
Runner withLogin(Runner git, const SplitUrl& url) {
  if (!url.login) {
    return git;
  }
  const std::size_t colon = url.login->find(':');
  const std::string key = "credential." + url.site + ".helper=";
  git.variables["T3_GIT_USER"] = percentDecode(url.login->substr(0, colon));
  if (colon == std::string::npos) {
    // The user's own helpers come first, and may know this name's password.
    git.options.push_back("--config-env=credential." + url.site + ".username=T3_GIT_USER");
  } else {
    git.variables["T3_GIT_PASSWORD"] = percentDecode(url.login->substr(colon + 1));
    git = git.with({key});
  }
  return git.with(
      {key + R"(!f() { printf 'username=%s\npassword=%s\n' "$T3_GIT_USER" "$T3_GIT_PASSWORD"; }; f)"});
}

} // namespace

std::string withoutLogin(const std::string& url) {
  const std::string bare = splitUrl(url).bare;
  return bare.contains("://") ? bare.substr(0, bare.find('?')) : bare;
}

Result<> clone(const std::string& url, const Path& destination) {
  if (trim(url).empty() || url.contains('\0') || url.contains('\n')) {
    return invalid("That is no URL. Give one such as https://github.com/owner/name.git.");
  }
  const Path path = realPath(destination);
  T3_TRY(checkFolderIsFree(path));
  const bool existed = isPresent(path);
  const std::vector<Path> parents = missingParents(path);
  std::error_code problem;
  fs::create_directories(path.parent_path(), problem);
  const SplitUrl split = splitUrl(url);
  const auto cloned = problem ? invalid("its folder cannot be made: {}.", problem.message())
                              : withLogin({.folder = path.parent_path()}, split)
                                    .inParallel()
                                    .run({"clone", "--quiet", "--", split.bare, path.string()});
  if (cloned) {
    return {};
  }
  // git cleans up too, unless it was killed or only the checkout failed. A folder that it found taken is
  // another clone's.
  if (!isFault(cloned.error(), Fault::AlreadyExists)) {
    for (const Path& child : childrenOf(path).value_or(std::vector<Path>())) {
      T3_TRY(removeTree(child));
    }
  }
  if (!existed) {
    rmdir(path.c_str());
  }
  for (const Path& parent : parents) {
    rmdir(parent.c_str());
  }
  return fail(cloned.error().code, "Cloning failed: {} Check the URL and your access.",
              cloned.error().message);
}

Result<std::optional<std::string>> initRepository(const Path& folder) {
  const Runner git{.folder = folder};
  T3_LET(chosen, git.lookUp({"config", "init.defaultBranch"}));
  T3_TRY(git.run({"init", "--quiet", "--initial-branch=" + chosen.value_or("main")}));
  const auto committed = git.run({"commit", "--quiet", "--allow-empty", "--message=Initial commit"});
  return committed ? OptionalName() : committed.error().message;
}

} // namespace t3::git
