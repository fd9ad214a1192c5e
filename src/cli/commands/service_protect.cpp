#include "../asking.hpp"
#include "../endpoint.hpp"
#include "../output.hpp"
#include "../service/manager.hpp"
#include "commands.hpp"

#include "t3/base/text.hpp"
#include "t3/process/command.hpp"

#include <fmt/format.h>
#include <nlohmann/json.hpp>
#include <unistd.h>

#include <iostream>

namespace t3::cli {
namespace {

struct ProtectOptions {
  bool ssh = false;
  bool tailscale = false;
  bool undo = false;
  bool yes = false;
};

struct DropIn {
  Path folder;
  std::string_view text;
  bool needsRoot = false;

  [[nodiscard]] Path file() const { return folder / "t3d-protect.conf"; }
};

std::vector<DropIn> dropIns(const ProtectOptions& options) {
  constexpr std::string_view shielded = "[Service]\nOOMScoreAdjust=-500\n";
  const Path system = "/etc/systemd/system";
  // A user's service cannot go below its manager, whose other services must not come down with it.
  std::vector<DropIn> all{{system / fmt::format("user@{}.service.d", getuid()), shielded, true},
                          {systemdUserFolder() / "user.conf.d", "[Manager]\nDefaultOOMScoreAdjust=200\n"},
                          {systemdUserFolder() / "user" / "t3d.service.d", shielded}};
  for (const auto& [wanted, unit] : {std::pair{options.ssh, "ssh"}, std::pair{options.ssh, "sshd"},
                                     std::pair{options.tailscale, "tailscaled"}}) {
    if (wanted || options.undo) {
      all.push_back({system / fmt::format("{}.service.d", unit), shielded, true});
    }
  }
  std::erase_if(all, [&](const DropIn& each) { return options.undo && !pathExists(each.file()); });
  return all;
}

/// Shell commands, which are what the person is shown.
std::vector<std::string> commandsFor(const ProtectOptions& options) {
  std::vector<std::string> commands;
  for (const DropIn& each : dropIns(options)) {
    const std::string_view sudo = each.needsRoot ? "sudo " : "";
    const std::string file = quoteForShell(each.file().string());
    std::string lines;
    for (const std::string_view line : split(trim(each.text), '\n')) {
      lines += " " + quoteForShell(std::string(line));
    }
    commands.push_back(options.undo
                           ? fmt::format("{}rm {}", sudo, file)
                           : fmt::format("{0}mkdir -p {1}; printf '%s\\n'{2} | {0}tee {3} >/dev/null", sudo,
                                         quoteForShell(each.folder.string()), lines, file));
  }
  commands.emplace_back("sudo systemctl daemon-reload");
  return commands;
}

bool agrees() {
  writeText(stderr, "Go on? [y/N] ");
  std::string answer;
  return std::getline(std::cin, answer) && lowerAscii(trim(answer)).starts_with('y');
}

Result<ExitCode> protect(const Context& context, const ProtectOptions& options) {
  T3_TRY(checkIsPerson(context.layout, "change the system"));
  T3_TRY(systemdManager()->checkReachable());
  if (geteuid() == 0) {
    return invalid(
        "This shields the service of the user who runs it. Run it without sudo; it asks for that itself.");
  }
  const std::string script = fmt::format("{}", fmt::join(commandsFor(options), "\n"));
  writeText(stderr, fmt::format("This will run:\n{}\n", quotedLines(script)));
  if (!options.yes && !(canAsk() && agrees())) {
    return invalid("Nothing was changed. Add --yes to go on.");
  }
  // sudo needs the terminal.
  const std::string_view done =
      context.json ? R"({"changed":true})" : "Done. It takes effect at the next reboot.";
  return std::unexpected(process::replaceSelf(
      {{"/bin/sh", "-ec", fmt::format("{}\necho '{}'", script, done)}, "/", process::currentEnvironment()}));
}

} // namespace

Result<ExitCode> serviceProtectCommand(Parser& parser) {
  ProtectOptions options;
  parser.flag("--ssh", options.ssh, "Shield the SSH server too");
  parser.flag("--tailscale", options.tailscale, "Shield Tailscale too");
  parser.flag("--undo", options.undo, "Take all of it back");
  parser.flag("--yes", options.yes, "Do not ask");
  return parser.run([&](const Context& context) { return protect(context, options); });
}

} // namespace t3::cli
