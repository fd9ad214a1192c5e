#include "program.hpp"

#include "names.hpp"

#include "t3/base/text.hpp"

namespace t3::git {
namespace {

/// Set when the daemon was started from a hook or an alias. They would point git elsewhere.
constexpr std::array redirections{"GIT_ALTERNATE_OBJECT_DIRECTORIES",
                                  "GIT_CEILING_DIRECTORIES",
                                  "GIT_COMMON_DIR",
                                  "GIT_CONFIG",
                                  "GIT_CONFIG_PARAMETERS",
                                  "GIT_DIR",
                                  "GIT_DISCOVERY_ACROSS_FILESYSTEM",
                                  "GIT_GRAFT_FILE",
                                  "GIT_IMPLICIT_WORK_TREE",
                                  "GIT_INDEX_FILE",
                                  "GIT_NAMESPACE",
                                  "GIT_OBJECT_DIRECTORY",
                                  "GIT_PREFIX",
                                  "GIT_QUARANTINE_PATH",
                                  "GIT_REPLACE_REF_BASE",
                                  "GIT_SHALLOW_FILE",
                                  "GIT_WORK_TREE"};

process::Environment gitEnvironment() {
  process::Environment environment = process::currentEnvironment();
  for (const char* name : redirections) {
    environment.erase(name);
  }
  // Traces go to stderr, which goes into messages, and they can hold credentials.
  std::erase_if(environment, [](const auto& variable) {
    return variable.first.starts_with("GIT_TRACE") || variable.first == "GIT_CURL_VERBOSE";
  });
  // There is no terminal, which leaves the programs that ask in a window. An empty GIT_ASKPASS
  // also overrides core.askPass.
  environment["GIT_TERMINAL_PROMPT"] = "0";
  environment["GIT_ASKPASS"] = "";
  environment["SSH_ASKPASS_REQUIRE"] = "never";
  environment["GCM_INTERACTIVE"] = "never";
  // Some failures can only be told apart by their text.
  environment["LANGUAGE"] = "C";
  return environment;
}

/// Drops what stands before the @ of a URL or host, and a URL's query.
std::string withoutCredentials(std::string line) {
  const std::size_t scheme = line.find("://");
  if (const std::size_t at = line.rfind('@'); at != std::string::npos) {
    const std::size_t from = scheme < at ? scheme + 3 : line.rfind(' ', line.find('@')) + 1;
    line.erase(from, at + 1 - from);
  }
  for (std::size_t query = line.find('?', line.find("://")); query != std::string::npos;
       query = line.find('?', query)) {
    line.erase(query, line.find_first_of("' ", query) - query);
  }
  return line;
}

} // namespace

Result<process::Finished> runGit(const Path& folder, const Names& arguments, Duration timeout) {
  process::Command command{.argv = {"git"}, .cwd = folder, .environment = gitEnvironment()};
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  T3_LET(finished, process::run(command, {.timeout = timeout}));
  if (finished.timedOut) {
    return fail(ErrorCode::Unavailable, "git {} did not finish within {:g} s.", arguments.front(),
                std::chrono::duration<double>(timeout).count());
  }
  return std::move(finished);
}

std::unexpected<Error> gitFailure(const process::Finished& finished) {
  std::string said;
  for (const std::string& line : splitLines(cleanUtf8(finished.errors))) {
    said += withoutCredentials(line) + " ";
  }
  if (trim(said).empty()) {
    return fail(ErrorCode::Unavailable, "git {}.", process::describe(finished.status));
  }
  return fail(ErrorCode::Unavailable, "git said \"{}\".", ellipsize(oneLine(trim(said)), 400));
}

Result<std::string> gitOutput(const Path& folder, const Names& arguments, Duration timeout) {
  T3_LET(finished, runGit(folder, arguments, timeout));
  if (!finished.status.succeeded()) {
    return gitFailure(finished);
  }
  if (finished.output.ends_with('\n')) {
    finished.output.pop_back();
  }
  return std::move(finished.output);
}

} // namespace t3::git
