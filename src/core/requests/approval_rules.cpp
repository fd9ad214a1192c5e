#include "t3/core/approval_rules.hpp"

#include "t3/base/text.hpp"

#include <fnmatch.h>

#include <algorithm>
#include <filesystem>

namespace t3::core {
namespace {

// Quotes are not understood, which can only make a command count as compound.
constexpr std::string_view separators = ";&|<>()`\n\r";

bool fitsRule(const std::string& glob, std::string_view text) {
  return !text.contains('\0') && fnmatch(glob.c_str(), std::string(text).c_str(), 0) == 0;
}

bool anyPartFits(const std::string& glob, std::string_view command) {
  bool found = fitsRule(glob, trim(command));
  for (std::size_t start = 0; !found && start < command.size();) {
    const std::size_t end = std::min(command.find_first_of(separators, start), command.size());
    found = fitsRule(glob, oneLine(command.substr(start, end - start)));
    start = end + 1;
  }
  return found;
}

bool pathFits(const std::string& glob, const std::string& path, const std::filesystem::path& cwd) {
  const std::filesystem::path absolute = (cwd / path).lexically_normal();
  const std::filesystem::path inside = absolute.lexically_relative(cwd);
  const bool isInside = !inside.empty() && *inside.begin() != "..";
  return glob.starts_with('/') ? fitsRule(glob, absolute.string())
                               : isInside && fitsRule(glob, inside.string());
}

bool matches(const ApprovalRule& rule, const RequestOpened& request, const std::string& cwd) {
  if (rule.tool && !fitsRule(*rule.tool, request.tool) && !fitsRule(*rule.tool, nameOf(request.kind))) {
    return false;
  }
  const bool isCommand = request.command || request.kind == RequestKind::Command;
  const auto fitsPath = [&](const std::string& path) { return pathFits(*rule.path, path, cwd); };
  if (rule.decision != Ruling::Allow) {
    // A relative glob also guards that name outside the agent's folder.
    const auto touches = [&](const std::string& path) {
      return fitsPath(path) || fitsRule(*rule.path, path);
    };
    return (!rule.command ||
            (isCommand && anyPartFits(*rule.command, request.command.value_or(request.prompt)))) &&
           (!rule.path || std::ranges::any_of(request.paths, touches));
  }
  if (request.needsPerson) {
    return false;
  }
  if (isCommand &&
      (!request.command || trim(*request.command).find_first_of(separators) != std::string_view::npos)) {
    return false;
  }
  return (!rule.command || (isCommand && fitsRule(*rule.command, trim(*request.command)))) &&
         (!rule.path ||
          (!isCommand && !request.paths.empty() && std::ranges::all_of(request.paths, fitsPath)));
}

} // namespace

std::optional<std::size_t> findRule(std::span<const ApprovalRule> rules, const RequestOpened& request,
                                    const std::string& cwd) {
  const auto found =
      std::ranges::find_if(rules, [&](const ApprovalRule& rule) { return matches(rule, request, cwd); });
  if (found == rules.end() || request.kind == RequestKind::UserInput) {
    return std::nullopt;
  }
  return static_cast<std::size_t>(found - rules.begin());
}

} // namespace t3::core
