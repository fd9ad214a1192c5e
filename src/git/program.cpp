// Starting the `git` program, and reading why it failed.

#include "names.hpp"
#include "runner.hpp"
#include "sandbox/commands.hpp"

#include "t3/base/text.hpp"
#include "t3/git/confinement.hpp"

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

constexpr auto faultSigns = std::to_array<std::pair<std::string_view, Fault>>({
    {".lock", Fault::Contended},
    {"cannot lock", Fault::Contended},
    {"could not lock", Fault::Contended},
    // These four: another worktree was being added or removed at that moment.
    {"/commondir", Fault::Contended},
    {".git/worktrees/", Fault::Contended},
    {"bad object worktrees/", Fault::Contended},
    {"could not create directory of", Fault::Contended},
    {"not a git repository", Fault::NotARepository},
    {"couldn't find remote ref", Fault::NoSuchRemoteRef},
    {"already exists", Fault::AlreadyExists},
    {"[rejected]", Fault::PushRejected},
    // While it writes files, git does not say why it cannot.
    {"unable to write", Fault::DiskFull},
    {"No space left", Fault::DiskFull},
});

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

Result<process::Finished> Runner::finish(const Names& arguments, const std::string& input,
                                         int highestCode) const {
  Names words = options;
  words.insert(words.end(), arguments.begin(), arguments.end());
  process::Command command{.argv = {"git"}, .cwd = folder, .environment = variables};
  command.environment.merge(gitEnvironment());
  T3_LET(filters, confinedFilters(folder, words, command.environment));
  filters.insert(filters.begin(), settings.begin(), settings.end());
  for (const std::string& setting : filters) {
    command.argv.insert(command.argv.end(), {"-c", setting});
  }
  if (HookGuard::inForce()) {
    command.argv.insert(command.argv.end(), {"-c", "core.hooksPath=/dev/null", "-c", "core.fsmonitor=false"});
  }
  command.argv.insert(command.argv.end(), words.begin(), words.end());
  T3_LET(finished, process::run(command, {input, timeout, maxOutputBytes}));
  if (finished.timedOut) {
    return fail(ErrorCode::OperationFailed, "git {} did not finish within {:g} s.", arguments.front(),
                std::chrono::duration<double>(timeout).count());
  }
  if (finished.output.size() >= maxOutputBytes) {
    return fail(ErrorCode::TooLarge, "git {} printed more than {} MiB. Ignore or remove what is generated.",
                arguments.front(), maxOutputBytes >> 20U);
  }
  if (finished.status.signal != 0 || finished.status.code > highestCode) {
    return gitFailure(finished);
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
  unsigned faults = std::to_underlying(Fault::Explained);
  for (const auto& [sign, fault] : faultSigns) {
    faults |= said.contains(sign) ? std::to_underlying(fault) : 0U;
  }
  return std::unexpected(Error{ErrorCode::OperationFailed,
                               fmt::format("git said \"{}\".", ellipsize(oneLine(said), 400)), faults});
}

} // namespace t3::git
