#include "t3/engine/variables.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/config/service_environment.hpp"
#include "t3/drivers/driver.hpp"
#include "t3/drivers/sandbox_needs.hpp"

#include <unistd.h>

#include <algorithm>

namespace t3::engine {
namespace {

// Each is a list with commas between its entries. A star at the end of one stands for any rest.
constexpr std::string_view passingNames =
    "_,OLDPWD,SHLVL,T3_MCP_*,T3_INSIDE_*,T3_PORT_BASE,T3_TERMINAL,T3CODE_THREAD_ID,T3CODE_PROJECT_ROOT,"
    "T3CODE_WORKTREE_PATH,"
    "GIT_ALTERNATE_OBJECT_DIRECTORIES,GIT_AUTHOR_DATE,GIT_COMMITTER_DATE,GIT_COMMON_DIR,GIT_CONFIG,"
    "GIT_CONFIG_PARAMETERS,GIT_DIR,GIT_GRAFT_FILE,GIT_IMPLICIT_WORK_TREE,GIT_INDEX_FILE,GIT_NAMESPACE,"
    "GIT_OBJECT_DIRECTORY,GIT_PREFIX,GIT_PUSH_*,GIT_QUARANTINE_PATH,GIT_REFLOG_ACTION,GIT_SHALLOW_FILE,GIT_"
    "WORK_TREE";
/// Git sets these for its hooks, and a user may for all commits.
constexpr std::string_view hookNames = "GIT_AUTHOR_*,GIT_COMMITTER_*,GIT_EDITOR,GIT_EXEC_PATH";
constexpr std::string_view baseNames =
    "HOME,PATH,USER,LOGNAME,SHELL,TERM,TMPDIR,TZ,TZDIR,LANG,LANGUAGE,LC_*,XDG_*,T3_*,T3CODE_*,"
    "http_proxy,https_proxy,all_proxy,no_proxy,HTTP_PROXY,HTTPS_PROXY,ALL_PROXY,NO_PROXY,"
    "SSL_CERT_*,CURL_CA_BUNDLE,NODE_EXTRA_CA_CERTS,REQUESTS_CA_BUNDLE,GIT_SSL_*,GIT_CONFIG_GLOBAL,GIT_CONFIG_"
    "NOSYSTEM,"
    "SSH_AUTH_SOCK,GNUPGHOME,DBUS_SESSION_BUS_ADDRESS,ASAN_OPTIONS,TSAN_OPTIONS";

bool isListed(std::string_view list, const std::string& name) {
  return std::ranges::any_of(split(list, ','), [&](std::string_view entry) {
    return entry.ends_with('*') ? name.starts_with(entry.substr(0, entry.size() - 1)) : name == entry;
  });
}

// A client may choose an id, so it is no name for a file.
Path variablesFileOf(const config::Layout& layout, const std::string& id) {
  return layout.callerVariables() / toHex(sha256(id)).substr(0, 32);
}

} // namespace

process::Environment withoutPassingVariables(process::Environment variables) {
  const bool isInHook = variables.contains("GIT_INDEX_FILE") || variables.contains("GIT_PREFIX") ||
                        variables.contains("GIT_DIR");
  if (variables.contains("T3_PORT_BASE") && valueIn(variables, "PORT") == variables.at("T3_PORT_BASE")) {
    variables.erase("PORT");
  }
  std::erase_if(variables, [&](const auto& each) {
    return isListed(passingNames, each.first) || (isInHook && isListed(hookNames, each.first));
  });
  return variables;
}

process::Environment daemonVariables() {
  return withoutPassingVariables(process::currentEnvironment());
}

process::Environment baseVariables(const process::Environment& variables) {
  std::string providers;
  std::string settings;
  for (const drivers::Driver* driver : drivers::allDrivers()) {
    const drivers::SandboxNeeds needs = drivers::sandboxNeedsOf(driver->traits().name, variables);
    for (const std::string& start : needs.variables) {
      providers += start + "*,";
    }
    for (const Path& file : needs.settings) {
      settings += readFile(file, 1U << 20U).value_or("");
    }
  }
  process::Environment base = withoutPassingVariables(variables);
  std::erase_if(base, [&](const auto& each) {
    // As in Codex's `env_key = "NAME"`, and OpenCode's `{env:NAME}`.
    const bool isNamed =
        settings.contains("= \"" + each.first + '"') || settings.contains(':' + each.first + '}');
    return !isListed(baseNames, each.first) && !isListed(providers, each.first) && !isNamed;
  });
  return base;
}

process::Environment withDaemonVariables(const config::Layout& layout, process::Environment callers) {
  callers = withoutPassingVariables(std::move(callers));
  const process::Environment own = process::currentEnvironment();
  callers.merge(baseVariables(own));
  const auto service =
      config::parseServiceEnvironment(readFile(layout.serviceEnvironment(), 1U << 20U).value_or(""));
  for (const auto& [name, value] : service.value_or(process::Environment())) {
    if (own.contains(name)) {
      callers.emplace(name, own.at(name));
    }
  }
  return callers;
}

Result<> saveVariables(const config::Layout& layout, const std::string& id,
                       const process::Environment& variables) {
  std::string text;
  for (const auto& [name, value] : variables) {
    text += fmt::format("{}={}", name, value) + '\0';
  }
  T3_TRY(makePrivateFolder(layout.callerVariables()));
  return replaceFile(variablesFileOf(layout, id), text, Durability::Unsynced);
}

std::optional<process::Environment> loadVariables(const config::Layout& layout, const std::string& id) {
  const std::string text = readFile(variablesFileOf(layout, id), 4U << 20U).value_or("");
  process::Environment variables = process::environmentOf(split(text, '\0'));
  return variables.empty() ? std::nullopt : std::optional(std::move(variables));
}

void dropVariables(const config::Layout& layout, const std::string& id) {
  unlink(variablesFileOf(layout, id).c_str());
}

process::Environment variablesOf(const config::Layout& layout, const core::Thread& thread) {
  const Path own = variablesFileOf(layout, thread.id.value);
  if (const auto& parent = thread.lineage.parentThreadId) {
    for (const core::ThreadId& giver : {*parent, thread.lineage.rootThreadId}) {
      std::ignore = link(variablesFileOf(layout, giver.value).c_str(), own.c_str());
    }
  }
  if (thread.reviewOf) {
    std::ignore = link(variablesFileOf(layout, thread.reviewOf->value).c_str(), own.c_str());
  }
  auto saved = loadVariables(layout, thread.id.value);
  return saved ? std::move(*saved) : daemonVariables();
}

} // namespace t3::engine
