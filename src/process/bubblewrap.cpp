#include "t3/process/bubblewrap.hpp"

#include "spawn.hpp"
#include "system.hpp"

#include "t3/base/text.hpp"

#include <fmt/format.h>
#include <netinet/in.h>
#include <sys/socket.h>
#include <unistd.h>

#include <array>
#include <csignal>
#include <cstring>
#include <thread>

namespace t3::process {
namespace {

/// On it `t3 confined` sends its mount namespace, and waits for a byte. Then it sends each listener and the
/// channel of an `InnerNetwork`, and last two bytes: the command's exit code and its signal.
constexpr int reportDescriptor = 3;
constexpr std::string_view insidePrefix = "T3_INSIDE_";

Result<std::vector<std::string>> bubblewrapWith(const std::vector<MountStep>& steps) {
  const auto program = findProgram("bwrap", currentEnvironment());
  if (!program) {
    return invalid("A sandbox needs bubblewrap, which is not installed. Install it, as with `apt-get install "
                   "bubblewrap`.");
  }
  std::vector<std::string> argv{*program,        "--unshare-user-try", "--unshare-pid",
                                "--unshare-ipc", "--cap-drop",         "ALL"};
  if (geteuid() == 0) {
    // Without it root cannot make a user namespace, which an agent's own sandbox needs.
    argv.insert(argv.end(), {"--cap-add", "CAP_SETFCAP"});
  }
  // In the order of the actions.
  constexpr std::array options{"--ro-bind", "--bind", "--dev-bind", "--symlink", "--tmpfs", "--remount-ro"};
  for (const auto& [action, place, source] : steps) {
    argv.emplace_back(options.at(std::to_underlying(action)));
    argv.insert(argv.end(), source.empty() ? 0 : 1, source);
    argv.push_back(place);
    if (place == "/") {
      // Root needs no capability to write the kernel's settings.
      argv.insert(argv.end(), {"--dev", "/dev", "--proc", "/proc", "--ro-bind", "/proc/sys", "/proc/sys"});
    }
  }
  return argv;
}

std::string adviceOnNamespaces(const std::string& program) {
  if (readFile("/proc/sys/kernel/apparmor_restrict_unprivileged_userns", 16).value_or("").starts_with('1')) {
    return fmt::format(
        "AppArmor forbids it. As root, put `profile bwrap {} flags=(unconfined) {{ userns, }}` in "
        "/etc/apparmor.d/bwrap, and run `systemctl reload apparmor`.",
        realPath(program).string());
  }
  return "Allow this user to make user namespaces: see the sysctl user.max_user_namespaces, a container's "
         "seccomp profile, and on Ubuntu an AppArmor profile for bwrap with the rule `userns,`.";
}

void blockSignals() {
  sigset_t all;
  sigfillset(&all);
  sigprocmask(SIG_BLOCK, &all, nullptr);
}

/// One byte, with a descriptor attached.
struct DescriptorMessage {
  DescriptorMessage() = default;
  DescriptorMessage(const DescriptorMessage&) = delete;

  char byte = 0;
  iovec data{&byte, 1};
  alignas(cmsghdr) std::array<char, CMSG_SPACE(sizeof(int))> control{};
  msghdr header{
      .msg_iov = &data, .msg_iovlen = 1, .msg_control = control.data(), .msg_controllen = control.size()};
};

bool sendDescriptor(const Descriptor& sent, int channel = reportDescriptor) {
  DescriptorMessage message;
  cmsghdr* attached = CMSG_FIRSTHDR(&message.header);
  *attached = {.cmsg_len = CMSG_LEN(sizeof(int)), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
  const int number = sent.get();
  std::memcpy(CMSG_DATA(attached), &number, sizeof number);
  return sendmsg(channel, &message.header, 0) == 1;
}

/// A socket stays in the network where it was made, whoever holds it.
Result<> sendListener(int port) {
  const Descriptor listener(socket(AF_INET, SOCK_STREAM, 0));
  const sockaddr_in address{.sin_family = AF_INET,
                            .sin_port = htons(static_cast<std::uint16_t>(port)),
                            .sin_addr = {htonl(INADDR_LOOPBACK)}};
  if (bind(listener.get(), reinterpret_cast<const sockaddr*>(&address), sizeof address) != 0 ||
      listen(listener.get(), SOMAXCONN) != 0 || !sendDescriptor(listener)) {
    return systemFailure(fmt::format("Cannot listen on port {}", port));
  }
  return {};
}

Descriptor receiveDescriptor(int report) {
  DescriptorMessage message;
  int number = -1;
  if (const cmsghdr* attached =
          recvmsg(report, &message.header, 0) == 1 ? CMSG_FIRSTHDR(&message.header) : nullptr) {
    std::memcpy(&number, CMSG_DATA(attached), sizeof number);
  }
  return Descriptor(number);
}

/// Answers each kind with a socket. True at a zero byte, and false at the channel's end.
bool serveSockets(const Descriptor& channel) {
  for (char kind = 0; read(channel.get(), &kind, 1) == 1;) {
    if (kind == 0) {
      return true;
    }
    if (const Descriptor made = makeSocket(SocketKind{kind}); !made || !sendDescriptor(made, channel.get())) {
      std::ignore = writeAll(channel.get(), "!");
    }
  }
  return false;
}

/// Gives the channel, if sockets are still wanted once the command may start.
Result<Descriptor> offerSockets() {
  std::array<int, 2> ends{};
  if (!openSocketPair(ends)) {
    return systemFailure("Cannot make a socket");
  }
  Descriptor own(ends[0]);
  if (!sendDescriptor(Descriptor(ends[1]))) {
    return systemFailure("Cannot pass a socket on");
  }
  return serveSockets(own) ? std::move(own) : Descriptor();
}

Result<ExitStatus> runInside(std::span<char*> arguments) {
  if (arguments.size() < 3) {
    return invalid("`t3 confined` is for the daemon.");
  }
  // Until that byte comes, nothing is hidden yet.
  if (char byte = 0; !sendDescriptor(ownMountNamespace()) || read(reportDescriptor, &byte, 1) != 1) {
    return ExitStatus{.code = 1};
  }
  for (const std::string_view port : split(arguments.front(), ',')) {
    T3_TRY(port.empty() ? Result<>() : sendListener(std::stoi(std::string(port))));
  }
  T3_LET(channel, *arguments.front() == 0 ? Result<Descriptor>() : offerSockets());
  shutOutAbstractSockets();
  T3_TRY(geteuid() == 0 ? forbidPrivilegedFiles() : Result<>());
  T3_LET(child,
         spawnChild(
             {{arguments.begin() + 2, arguments.end()}, arguments[1], unwrapVariables(currentEnvironment())},
             {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO}));
  if (channel) {
    std::thread([channel = std::move(channel)] { serveSockets(channel); }).detach();
  }
  return reap(child);
}

} // namespace

Descriptor makeSocket(SocketKind kind) {
  return kind == SocketKind::Survey
             ? openSurvey()
             : Descriptor(socket(kind == SocketKind::Tcp6 ? AF_INET6 : AF_INET, SOCK_STREAM, 0));
}

Descriptor InnerNetwork::socket(SocketKind kind) const {
  return writeAll(channel_.get(), std::string(1, std::to_underlying(kind)))
             ? receiveDescriptor(channel_.get())
             : Descriptor();
}

void InnerNetwork::startCommand() const {
  std::ignore = writeAll(channel_.get(), std::string(1, '\0'));
}

Result<> probeBubblewrap() {
  T3_LET(argv, bubblewrapWith(Mounts().steps()));
  const std::string program = argv.front();
  argv.insert(argv.end(), {"/bin/sh", "-c", ":"});
  T3_LET(finished, run({std::move(argv), "/", {}}));
  if (!finished.status.succeeded()) {
    return invalid("bubblewrap cannot make a sandbox here: it {} and said \"{}\". {}",
                   describe(finished.status), ellipsize(oneLine(trim(cleanUtf8(finished.errors))), 300),
                   adviceOnNamespaces(program));
  }
  return {};
}

Environment wrapVariables(const Environment& variables) {
  Environment wrapped;
  for (const auto& [name, value] : variables) {
    wrapped[std::string(insidePrefix) + name] = value;
  }
  return wrapped;
}

Environment unwrapVariables(Environment variables) {
  Environment unwrapped;
  for (auto& [name, value] : variables) {
    if (name.starts_with(insidePrefix)) {
      unwrapped[name.substr(insidePrefix.size())] = std::move(value);
    } else {
      unwrapped.try_emplace(name, std::move(value));
    }
  }
  return unwrapped;
}

Result<Bubblewrap> Bubblewrap::prepare(const Mounts& mounts, Command command,
                                       std::optional<std::vector<int>> ports) {
  Bubblewrap prepared;
  prepared.command_ = std::move(command);
  prepared.ports_ = std::move(ports);
  T3_TRY(prepared.spawn({mounts.rootStep()}));
  return prepared;
}

Result<> Bubblewrap::spawn(const std::vector<MountStep>& steps) {
  T3_LET(argv, bubblewrapWith(steps));
  if (ports_) {
    argv.emplace_back("--unshare-net");
  }
  // A process that was in any other folder would keep a way to what is mounted over later.
  argv.insert(argv.end(),
              {"--chdir", "/", "--", ownProgram(), "confined",
               fmt::format("{}", fmt::join(ports_.value_or(std::vector<int>()), ",")), command_.cwd});
  argv.insert(argv.end(), command_.argv.begin(), command_.argv.end());
  std::array<int, 2> ends{};
  if (!openSocketPair(ends)) {
    return systemFailure("Cannot start bubblewrap");
  }
  report_.reset(ends[0]);
  const Descriptor theirs(ends[1]);
  T3_LET(child, spawnChild({std::move(argv), "/", wrapVariables(command_.environment)},
                           {STDIN_FILENO, STDOUT_FILENO, STDERR_FILENO, theirs.get()}));
  child_ = child;
  return {};
}

Result<> Bubblewrap::start(const Mounts& mounts) {
  const std::vector<MountStep> steps = mounts.steps();
  namespace_ = receiveDescriptor(report_.get());
  // bubblewrap reads the whole mount table again for each mount, so it makes them only where this cannot.
  if (!mountIn(namespace_, std::span(steps).subspan(1))) {
    report_.reset();
    T3_LET(status, reap(child_));
    if (!namespace_) {
      return invalid("bubblewrap {}.", describe(status));
    }
    T3_TRY(spawn(steps));
    namespace_ = receiveDescriptor(report_.get());
  }
  blockSignals();
  std::ignore = writeAll(report_.get(), "!");
  while (ports_ && listeners.size() < ports_->size()) {
    Descriptor listener = receiveDescriptor(report_.get());
    if (!listener) {
      return {};
    }
    listeners.push_back(std::move(listener));
  }
  if (!listeners.empty()) {
    network = InnerNetwork(receiveDescriptor(report_.get()));
  }
  return {};
}

void Bubblewrap::show(const Path& real) const {
  mountIn(namespace_, std::array{MountStep{MountStep::Action::BindReadOnly, real, real}});
}

Result<ExitStatus> Bubblewrap::wait() {
  // SIGTERM ends bubblewrap at once, while the command may take its time.
  std::array<unsigned char, 2> end{};
  const bool reported = read(report_.get(), end.data(), end.size()) == std::ssize(end);
  T3_LET(status, reap(child_));
  return reported ? ExitStatus{.code = end[0], .signal = end[1]} : status;
}

int runConfined(std::span<char*> arguments) {
  blockSignals();
  const auto status = runInside(arguments);
  const ExitStatus end = status ? *status : ExitStatus{.code = refuseToStart(status.error())};
  std::ignore =
      writeAll(reportDescriptor, std::string{static_cast<char>(end.code), static_cast<char>(end.signal)});
  return end.code;
}

int endAs(ExitStatus status) {
  if (status.signal != 0) {
    // The command has left its own core file, if any.
    leaveNoCoreFile();
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, status.signal);
    raise(status.signal);
    sigprocmask(SIG_UNBLOCK, &one, nullptr);
    return 128 + status.signal;
  }
  return status.code;
}

int refuseToStart(const Error& error) {
  std::ignore = writeAll(STDERR_FILENO, "The sandbox did not start. " + error.message + "\n");
  return 126;
}

} // namespace t3::process
