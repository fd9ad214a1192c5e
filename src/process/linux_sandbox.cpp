#include "system.hpp"

#include "t3/process/bubblewrap.hpp"

#include <linux/audit.h>
#include <linux/filter.h>
#include <linux/inet_diag.h>
#include <linux/mount.h>
#include <linux/netlink.h>
#include <linux/nsfs.h>
#include <linux/openat2.h>
#include <linux/seccomp.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sched.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <cstring>

namespace t3::process {
namespace {

Descriptor descriptorOf(long result) {
  return Descriptor(static_cast<int>(result));
}

/// Makes it if it is missing. It follows no link, which a sandbox may have left on the way.
Descriptor openMountPoint(const Path& place, mode_t type) {
  const open_how how{.flags = O_PATH | O_CLOEXEC, .resolve = RESOLVE_NO_SYMLINKS};
  const auto find = [&] {
    return descriptorOf(syscall(SYS_openat2, AT_FDCWD, place.c_str(), &how, sizeof how));
  };
  if (Descriptor found = find(); found || errno != ENOENT) {
    return found;
  }
  const Descriptor parent = openMountPoint(place.parent_path(), S_IFDIR);
  S_ISDIR(type) ? mkdirat(parent.get(), place.filename().c_str(), 0755)
                : mknodat(parent.get(), place.filename().c_str(), S_IFREG | 0444, 0);
  return find();
}

bool restrictMount(const Descriptor& mount, std::uint64_t attributes, unsigned flags) {
  const mount_attr change{.attr_set = attributes | MOUNT_ATTR_NOSUID, .propagation = MS_SLAVE};
  return syscall(SYS_mount_setattr, mount.get(), "", AT_EMPTY_PATH | flags, &change, sizeof change) == 0;
}

Descriptor makeTmpfs() {
  const Descriptor context = descriptorOf(syscall(SYS_fsopen, "tmpfs", FSOPEN_CLOEXEC));
  syscall(SYS_fsconfig, context.get(), FSCONFIG_SET_STRING, "mode", "0755", 0);
  syscall(SYS_fsconfig, context.get(), FSCONFIG_CMD_CREATE, nullptr, nullptr, 0);
  return descriptorOf(syscall(SYS_fsmount, context.get(), FSMOUNT_CLOEXEC, 0));
}

/// Begins and ends in the namespace `inside`.
bool takeMountStep(const MountStep& step, const Descriptor& outside, const Descriptor& inside) {
  using enum MountStep::Action;
  const auto& [action, place, source] = step;
  if (action == Link) {
    return symlinkat(source.c_str(), openMountPoint(place.parent_path(), S_IFDIR).get(),
                     place.filename().c_str()) == 0;
  }
  if (action == RemountReadOnly) {
    return restrictMount(openMountPoint(place, S_IFDIR), MOUNT_ATTR_RDONLY, 0);
  }
  if (setns(outside.get(), CLONE_NEWNS) != 0) {
    return false;
  }
  const Descriptor tree =
      action == Tmpfs
          ? makeTmpfs()
          : descriptorOf(syscall(SYS_open_tree, AT_FDCWD, source.c_str(), OPEN_TREE_CLONE | AT_RECURSIVE));
  const std::uint64_t attributes =
      (action == BindDevice ? 0U : MOUNT_ATTR_NODEV) | (action == BindReadOnly ? MOUNT_ATTR_RDONLY : 0U);
  struct stat status{};
  return fstat(tree.get(), &status) == 0 && restrictMount(tree, attributes, AT_RECURSIVE) &&
         setns(inside.get(), CLONE_NEWNS) == 0 &&
         syscall(SYS_move_mount, tree.get(), "", openMountPoint(place, status.st_mode).get(), "",
                 MOVE_MOUNT_F_EMPTY_PATH | MOVE_MOUNT_T_EMPTY_PATH) == 0;
}

} // namespace

// Landlock can, from Linux 6.12 on.
void shutOutAbstractSockets() {
  struct Ruleset {
    std::uint64_t files = 0;
    std::uint64_t network = 0;
    std::uint64_t scopes = 1;
  };
  const Ruleset ruleset;
  const Descriptor rules(static_cast<int>(syscall(SYS_landlock_create_ruleset, &ruleset, sizeof ruleset, 0)));
  if (rules) {
    syscall(SYS_landlock_restrict_self, rules.get(), 0);
  }
}

Result<> forbidPrivilegedFiles() {
  const auto load = [](std::size_t at) {
    return sock_filter{BPF_LD | BPF_W | BPF_ABS, 0, 0, static_cast<__u32>(at)};
  };
  const auto refuse = [](__u32 error) {
    return sock_filter{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ERRNO | error};
  };
  const auto unless = [](__u32 value, __u8 skipped) {
    return sock_filter{BPF_JMP | BPF_JEQ | BPF_K, 0, skipped, value};
  };
  const sock_filter allow{BPF_RET | BPF_K, 0, 0, SECCOMP_RET_ALLOW};
  constexpr __u32 fchmodat2 = 452;
  constexpr __u32 setxattrat = 463;
  // Each call that sets a mode, and the argument that has it. A new file loses the bit when it is written.
  std::vector<std::pair<__u32, std::size_t>> withMode{{SYS_fchmod, 1}, {SYS_fchmodat, 2}, {fchmodat2, 2}};
#ifdef __x86_64__
  constexpr __u32 architecture = AUDIT_ARCH_X86_64;
  withMode.emplace_back(SYS_chmod, 1);
#else
  constexpr __u32 architecture = AUDIT_ARCH_AARCH64;
#endif
  // Other calling conventions number the calls differently.
  std::vector<sock_filter> program{load(offsetof(seccomp_data, arch)),
                                   {BPF_JMP | BPF_JEQ | BPF_K, 0, 2, architecture},
                                   load(offsetof(seccomp_data, nr)),
                                   {BPF_JMP | BPF_JGE | BPF_K, 0, 1, 1U << 30U},
                                   refuse(ENOSYS)};
  // A filter cannot see what goes through a ring, or an attribute's name.
  program.insert(program.end(), {unless(SYS_io_uring_setup, 1), refuse(ENOSYS)});
  for (const __u32 call : std::array<__u32, 4>{SYS_setxattr, SYS_lsetxattr, SYS_fsetxattr, setxattrat}) {
    program.insert(program.end(), {unless(call, 1), refuse(ENOTSUP)});
  }
  for (const auto& [call, argument] : withMode) {
    program.insert(program.end(), {unless(call, 4),
                                   load(offsetof(seccomp_data, args) + argument * sizeof(__u64)),
                                   {BPF_JMP | BPF_JSET | BPF_K, 0, 1, S_ISUID},
                                   refuse(EPERM),
                                   allow});
  }
  program.push_back(allow);
  const sock_fprog filter{static_cast<unsigned short>(program.size()), program.data()};
  return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 ? Result<>()
                                                                  : systemFailure("Cannot use seccomp");
}

Descriptor ownMountNamespace() {
  return Descriptor(open("/proc/self/ns/mnt", O_RDONLY | O_CLOEXEC));
}

// The user who made a namespace has every capability in it, so nothing in the sandbox ever needs one.
bool mountIn(const Descriptor& mountNamespace, std::span<const MountStep> steps) {
  if (const int child = fork(); child != 0) {
    int status = -1;
    return child > 0 && waitpid(child, &status, 0) == child && status == 0;
  }
  // This fails where root's sandbox has no user namespace, and then is not needed.
  setns(ioctl(mountNamespace.get(), NS_GET_USERNS), CLONE_NEWUSER);
  // A mount can be copied only from a namespace that one has capabilities in.
  const Descriptor outside = unshare(CLONE_NEWNS) == 0 ? ownMountNamespace() : Descriptor();
  const auto take = [&](const MountStep& step) { return takeMountStep(step, outside, mountNamespace); };
  _exit(setns(mountNamespace.get(), CLONE_NEWNS) == 0 && std::ranges::all_of(steps, take) ? 0 : 1);
}

Descriptor openSurvey() {
  return Descriptor(socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG));
}

// Reading /proc/net/tcp would go through every connection of the machine.
std::optional<std::set<int>> listeningPorts(const Descriptor& survey) {
  struct Question {
    nlmsghdr header;
    inet_diag_req_v2 filter;
  };
  struct Entry {
    nlmsghdr header;
    inet_diag_msg socket;
  };
  std::set<int> ports;
  std::array<char, 32768> buffer;
  for (const std::uint8_t family : {AF_INET, AF_INET6}) {
    const Question question{
        {.nlmsg_len = sizeof(Question),
         .nlmsg_type = SOCK_DIAG_BY_FAMILY,
         .nlmsg_flags = NLM_F_REQUEST | NLM_F_DUMP},
        {.sdiag_family = family, .sdiag_protocol = IPPROTO_TCP, .idiag_states = 1U << TCP_LISTEN}};
    if (send(survey.get(), &question, sizeof question, MSG_DONTWAIT) < 0) {
      return std::nullopt;
    }
    // The kernel makes each part of the answer as the one before is read.
    for (ssize_t count = 0; (count = recv(survey.get(), buffer.data(), buffer.size(), MSG_DONTWAIT)) > 0;) {
      for (std::string_view rest(buffer.data(), count); rest.size() >= sizeof(Entry);) {
        Entry entry{};
        std::memcpy(&entry, rest.data(), sizeof entry);
        if (entry.header.nlmsg_type != SOCK_DIAG_BY_FAMILY || entry.header.nlmsg_len < sizeof entry) {
          break;
        }
        ports.insert(ntohs(entry.socket.id.idiag_sport));
        rest.remove_prefix(std::min(rest.size(), (std::size_t{entry.header.nlmsg_len} + 3) / 4 * 4));
      }
    }
  }
  return ports;
}

} // namespace t3::process
