#include "program.hpp"

#include "names.hpp"
#include "sandbox/commands.hpp"

#include "t3/base/text.hpp"
#include "t3/git/confinement.hpp"

#include <algorithm>
#include <array>

namespace t3::git {
namespace {

/// Set when the daemon was started from a hook or an alias. They would point git elsewhere, or change what it
/// takes arguments to mean.
constexpr std::array redirections{"GIT_ALTERNATE_OBJECT_DIRECTORIES",
                                  "GIT_CEILING_DIRECTORIES",
                                  "GIT_COMMON_DIR",
                                  "GIT_CONFIG",
                                  "GIT_CONFIG_PARAMETERS",
                                  "GIT_DIR",
                                  "GIT_DIFF_OPTS",
                                  "GIT_DISCOVERY_ACROSS_FILESYSTEM",
                                  "GIT_GLOB_PATHSPECS",
                                  "GIT_GRAFT_FILE",
                                  "GIT_ICASE_PATHSPECS",
                                  "GIT_IMPLICIT_WORK_TREE",
                                  "GIT_INDEX_FILE",
                                  "GIT_LITERAL_PATHSPECS",
                                  "GIT_NAMESPACE",
                                  "GIT_NOGLOB_PATHSPECS",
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
  return runGitWith(folder, arguments, {.run = {.timeout = timeout}});
}

Result<process::Finished> runGitWith(const Path& folder, const Names& arguments, const GitCall& call) {
  process::Command command{.argv = {"git"}, .cwd = folder, .environment = call.variables};
  command.environment.merge(gitEnvironment());
  T3_LET(settings, confinedFilters(folder, arguments, command.environment));
  settings.insert(settings.begin(), call.settings.begin(), call.settings.end());
  for (const std::string& setting : settings) {
    command.argv.insert(command.argv.end(), {"-c", setting});
  }
  if (HookGuard::inForce()) {
    command.argv.insert(command.argv.end(), {"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"});
  }
  command.argv.insert(command.argv.end(), arguments.begin(), arguments.end());
  T3_LET(finished, process::run(command, call.run));
  if (finished.timedOut) {
    return fail(ErrorCode::OperationFailed, "git {} did not finish within {:g} s.", arguments.front(),
                std::chrono::duration<double>(call.run.timeout).count());
  }
  return std::move(finished);
}

std::unexpected<Error> gitFailure(const process::Finished& finished) {
  std::string said;
  for (const std::string& line : splitLines(cleanUtf8(finished.errors))) {
    said += withoutCredentials(line) + " ";
  }
  // Git's own advice would lose its sample address with the credentials.
  if (said.contains("Please tell me who you are")) {
    return fail(ErrorCode::OperationFailed,
                "git has no identity. Set user.name and user.email with `git config --global`.");
  }
  if (trim(said).empty()) {
    return fail(ErrorCode::OperationFailed, "git {}.", process::describe(finished.status));
  }
  return fail(ErrorCode::OperationFailed, "git said \"{}\".", ellipsize(oneLine(trim(said)), 400));
}

Result<std::string> gitOutput(const Path& folder, const Names& arguments, Duration timeout) {
  return gitOutputWith(folder, arguments, {.run = {.timeout = timeout}});
}

Result<std::string> gitOutputWith(const Path& folder, const Names& arguments, const GitCall& call) {
  T3_LET(finished, runGitWith(folder, arguments, call));
  if (!finished.status.succeeded()) {
    return gitFailure(finished);
  }
  if (finished.output.size() >= call.run.maxOutputBytes) {
    return fail(ErrorCode::TooLarge, "git {} printed more than {} MiB. Ignore or remove what is generated.",
                arguments.front(), call.run.maxOutputBytes >> 20U);
  }
  if (finished.output.ends_with('\n')) {
    finished.output.pop_back();
  }
  return std::move(finished.output);
}

GitCall quietCall() {
  // Filters may download, and a list may name a million files.
  return {.settings = {"core.hooksPath=/dev/null", "core.fsmonitor=false", "core.logAllRefUpdates=false"},
          .run = {.timeout = std::chrono::minutes(10), .maxOutputBytes = 64U << 20U}};
}

Names splitAtNul(std::string_view text) {
  Names fields;
  while (!text.empty()) {
    text.remove_prefix(
        std::min(fields.emplace_back(text.substr(0, text.find('\0'))).size() + 1, text.size()));
  }
  return fields;
}

std::string joinWithNul(const Names& fields) {
  std::string text;
  for (const std::string& field : fields) {
    text.append(field).push_back('\0');
  }
  return text;
}

} // namespace t3::git
