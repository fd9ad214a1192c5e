#include "t3/process/mounts.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <deque>

namespace t3::process {
namespace {

constexpr int maxLinks = 40;

bool holds(const Path& folder, const Path& path) {
  return std::ranges::mismatch(folder, path).in1 == folder.end();
}

} // namespace

void Mounts::bind(const Path& path, Kind kind) {
  if (const Path real = realPath(path); pathExists(real)) {
    rules_[real] = {kind, real};
  }
}

void Mounts::show(const Path& path) {
  bind(path, Kind::ReadOnly);
}

void Mounts::allowWriting(const Path& path) {
  bind(path, Kind::Writable);
}

void Mounts::substitute(const Path& place, const Path& source, Access access) {
  const Path real = realPath(place);
  if (std::error_code ignored; isShown(real) && !pathExists(real)) {
    fs::create_directories(real, ignored);
  }
  cover(real, {access == Access::Writable ? Kind::Writable : Kind::ReadOnly, source});
}

void Mounts::cover(const Path& real, Rule rule) {
  if (real.has_relative_path()) {
    std::erase_if(rules_, [&](const auto& each) { return holds(real, each.first); });
    rules_[real] = std::move(rule);
  }
}

void Mounts::hide(const Path& path) {
  if (const Path real = realPath(path); pathExists(real)) {
    cover(real, isFolder(real) ? Rule{Kind::Hidden} : Rule{Kind::ReadOnly, "/dev/null"});
  }
}

void Mounts::makeScratch(const Path& folder) {
  if (isFolder(folder)) {
    cover(realPath(folder), {Kind::Scratch});
  }
}

void Mounts::hideSockets() {
  // A read-only mount does not stop connect().
  const std::string table = readFile("/proc/net/unix", 64U << 20U).value_or("");
  for (const std::string_view line : linesIn(table)) {
    const std::size_t start = line.find(" /");
    const Path socket = start == std::string::npos ? Path() : realPath(line.substr(start + 1));
    if (std::error_code ignored; fs::is_socket(socket, ignored) && isShown(socket) && !isWritable(socket)) {
      rules_[socket] = {Kind::ReadOnly, "/dev/null"};
    }
  }
}

void Mounts::guard(const Path& path) {
  if (isWritable(path)) {
    show(path);
  }
}

void Mounts::reveal(const Path& path) {
  Path reached = "/";
  std::deque<Path> rest(path.begin(), path.end());
  for (int links = 0; !rest.empty() && links < maxLinks;) {
    const Path next = (reached / rest.front()).lexically_normal();
    rest.pop_front();
    std::error_code notLink;
    const Path target = fs::read_symlink(next, notLink);
    const auto& [folder, rule] = ruleFor(next);
    if (notLink) {
      reached = next.has_filename() ? next : next.parent_path();
      if (folder != reached && (rule.kind == Kind::Scratch || (rule.kind == Kind::Hidden && rest.empty()))) {
        show(reached);
      }
      continue;
    }
    if (isCovered(next)) {
      rules_[next] = {Kind::Link, target};
    }
    rest.insert(rest.begin(), target.begin(), target.end());
    ++links;
  }
}

const Mounts::Rules::value_type& Mounts::ruleFor(const Path& real) const {
  for (Path above = real; above.has_relative_path(); above = above.parent_path()) {
    if (const auto found = rules_.find(above); found != rules_.end()) {
      return *found;
    }
  }
  return *rules_.begin();
}

bool Mounts::isCovered(const Path& real) const {
  const Kind kind = ruleFor(real).second.kind;
  return kind == Kind::Hidden || kind == Kind::Scratch;
}

bool Mounts::isShown(const Path& path) const {
  const auto& [folder, rule] = ruleFor(realPath(path));
  return rule.kind != Kind::Link && rule.source == folder;
}

bool Mounts::isWritable(const Path& path) const {
  return isRealWritable(realPath(path));
}

bool Mounts::isRealWritable(const Path& real) const {
  const auto& [folder, rule] = ruleFor(real);
  return rule.kind == Kind::Writable && rule.source == folder;
}

/// A mount point cannot be renamed, but a folder above it could be, and another put in its place.
Mounts::Rules Mounts::withParentsPinned() const {
  Rules pinned = rules_;
  for (const auto& rule : rules_) {
    for (Path above = rule.first.parent_path(); above.has_relative_path() && isRealWritable(above);
         above = above.parent_path()) {
      pinned.try_emplace(above, Rule{Kind::Writable, above});
    }
  }
  return pinned;
}

MountStep Mounts::rootStep() const {
  return {isRealWritable("/") ? MountStep::Action::Bind : MountStep::Action::BindReadOnly, "/", "/"};
}

std::vector<MountStep> Mounts::steps() const {
  using enum MountStep::Action;
  std::vector<MountStep> all;
  std::vector<MountStep> afterwards;
  const Rules rules = withParentsPinned();
  for (auto at = rules.begin(); at != rules.end(); ++at) {
    const auto& [path, rule] = *at;
    // The places for the mounts inside a stand-in are made before it is closed.
    const bool closesLater =
        rule.kind == Kind::Hidden || (rule.kind == Kind::ReadOnly && rule.source != path &&
                                      std::next(at) != rules.end() && holds(path, std::next(at)->first));
    if (rule.source.empty()) {
      all.push_back({Tmpfs, path});
    } else if (rule.kind == Kind::Link) {
      if (isCovered(path.parent_path())) {
        all.push_back({Link, path, rule.source});
      }
    } else {
      // A device could not be opened on any other mount, and tools expect to read their files.
      const auto action = rule.source == "/dev/null"                   ? BindDevice
                          : rule.kind == Kind::Writable || closesLater ? Bind
                                                                       : BindReadOnly;
      all.push_back({action, path, rule.source});
    }
    if (closesLater) {
      afterwards.push_back({RemountReadOnly, path});
    }
  }
  all.insert(all.end(), afterwards.begin(), afterwards.end());
  return all;
}

} // namespace t3::process
