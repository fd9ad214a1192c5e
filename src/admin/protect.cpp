
#include "t3/admin/service.hpp"
#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <unistd.h>

namespace t3::admin {
namespace {

struct DropIn {
  Path folder;
  std::string_view text;
  bool needsRoot = false;

  [[nodiscard]] Path file() const { return folder / "t3d-protect.conf"; }
};

std::vector<DropIn> dropIns(const Protection& options) {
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
std::vector<std::string> commandsFor(const Protection& options) {
  std::vector<std::string> commands;
  for (const DropIn& each : dropIns(options)) {
    const std::string_view sudo = each.needsRoot ? "sudo " : "";
    const std::string file = quoteForShell(each.file().string());
    const std::string lines = " " + joined(split(trim(each.text), '\n'), " ", quoteForShell);
    commands.push_back(options.undo
                           ? fmt::format("{}rm {}", sudo, file)
                           : fmt::format("{0}mkdir -p {1}; printf '%s\\n'{2} | {0}tee {3} >/dev/null", sudo,
                                         quoteForShell(each.folder.string()), lines, file));
  }
  commands.emplace_back("sudo systemctl daemon-reload");
  return commands;
}

} // namespace

Result<std::string> protectionScript(const config::Layout& layout, const Protection& options) {
  T3_TRY(checkIsPerson(layout, "change the system"));
  T3_TRY(systemdManager()->checkReachable());
  if (geteuid() == 0) {
    return invalid(
        "This shields the service of the user who runs it. Run it without sudo; it asks for that itself.");
  }
  return fmt::format("{}", fmt::join(commandsFor(options), "\n"));
}

} // namespace t3::admin
