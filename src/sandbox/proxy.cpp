#include "proxy.hpp"

#include "t3/base/text.hpp"
#include "t3/net/client.hpp"

#include <poll.h>
#include <sys/socket.h>
#include <unistd.h>

#include <algorithm>
#include <semaphore>
#include <thread>

namespace t3::sandbox {
namespace {

constexpr std::ptrdiff_t maxConnections = 200;
constexpr std::size_t maxHeadBytes = 64U << 10U;

/// Copies until `from` ends, and passes that end on.
void pump(int from, int to) {
  std::array<char, 32768> buffer{};
  for (ssize_t count = 0; (count = read(from, buffer.data(), buffer.size())) > 0;) {
    if (!writeAll(to, {buffer.data(), static_cast<std::size_t>(count)})) {
      shutdown(from, SHUT_RDWR);
      break;
    }
  }
  shutdown(to, SHUT_WR);
}

void answer(const Descriptor& client, std::string_view status, const std::string& text) {
  std::ignore =
      writeAll(client.get(), fmt::format("HTTP/1.1 {}\r\nContent-Type: text/plain\r\nContent-Length: {}\r\n"
                                         "Connection: close\r\n\r\n{}\n",
                                         status, text.size() + 1, text));
}

/// The same request for the server itself, on a connection that no request for another can follow on.
std::string asOriginRequest(std::string_view head, std::string_view method, std::string_view path) {
  std::string request =
      fmt::format("{} {} HTTP/1.1\r\nConnection: close\r\n", method, path.empty() ? "/" : path);
  for (const std::string_view line : split(head.substr(head.find('\n') + 1), '\n')) {
    const std::string lower = lowerAscii(line);
    if (!trim(line).empty() && !lower.starts_with("proxy-") && !lower.starts_with("connection:")) {
      request += fmt::format("{}\r\n", trim(line));
    }
  }
  return request + "\r\n";
}

void serveRequest(Hosts& hosts, const Descriptor& client) {
  std::string bytes;
  std::array<char, 4096> buffer{};
  while (!bytes.contains("\r\n\r\n")) {
    const ssize_t count = read(client.get(), buffer.data(), buffer.size());
    if (count <= 0 || bytes.size() > maxHeadBytes) {
      return;
    }
    bytes.append(buffer.data(), count);
  }
  const std::string_view head = std::string_view(bytes).substr(0, bytes.find("\r\n\r\n") + 4);
  const auto words = split(head.substr(0, head.find('\r')), ' ');
  constexpr std::string_view scheme = "http://";
  const bool tunnels = words.front() == "CONNECT";
  const std::string_view target = words.size() != 3              ? ""
                                  : tunnels                      ? words[1]
                                  : words[1].starts_with(scheme) ? words[1].substr(scheme.size())
                                                                 : "";
  const std::string_view authority = target.substr(0, target.find('/'));
  const auto address = Address::parse(authority, tunnels ? 443 : 80);
  if (!address) {
    answer(client, "400 Bad Request",
           "This is the sandbox's proxy. Send CONNECT, or a request with a whole http URL.");
    return;
  }
  if (!hosts.admit(*address)) {
    answer(client, "403 Refused by the sandbox",
           fmt::format("The sandbox refused to reach {}. A person can allow it, or add it to sandbox.hosts.",
                       address->text()));
    return;
  }
  const auto server = net::connectTo(address->host, address->port);
  if (!server) {
    answer(client, "502 Bad Gateway", server.error().message);
    return;
  }
  const auto opened =
      tunnels ? writeAll(client.get(), "HTTP/1.1 200 OK\r\n\r\n")
              : writeAll(server->get(), asOriginRequest(head, words[0], target.substr(authority.size())));
  if (opened && writeAll(server->get(), std::string_view(bytes).substr(head.size()))) {
    joinSockets(client, *server);
  }
}

/// Without a port it is the proxy's own listener.
void acceptAll(const std::shared_ptr<Hosts>& hosts, const Descriptor& listener, std::optional<int> port) {
  const auto room = std::make_shared<std::counting_semaphore<maxConnections>>(maxConnections);
  while (true) {
    room->acquire();
    Descriptor client(accept(listener.get(), nullptr, nullptr));
    if (!client) {
      room->release();
      std::this_thread::sleep_for(std::chrono::milliseconds(100));
      continue;
    }
    std::thread([hosts, room, port, client = std::move(client)] {
      if (!port) {
        serveRequest(*hosts, client);
      } else if (const auto server = net::connectTo("localhost", *port)) {
        joinSockets(client, *server);
      }
      room->release();
    }).detach();
  }
}

} // namespace

void joinSockets(const Descriptor& client, const Descriptor& server) {
  const std::jthread back(pump, server.get(), client.get());
  pump(client.get(), server.get());
}

Proxy::Proxy(View& view) : hosts_(std::make_shared<Hosts>(view)), ports_(hosts_->localPorts()) {
  int own = 13128;
  while (std::ranges::count(ports_, own) > 0) {
    ++own;
  }
  ports_.insert(ports_.begin(), own);
  process::Environment& variables = view.command.environment;
  std::erase_if(variables, [](const auto& each) { return lowerAscii(each.first).ends_with("_proxy"); });
  for (const char* name : {"http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY"}) {
    variables[name] = fmt::format("http://127.0.0.1:{}", own);
  }
  variables["no_proxy"] = variables["NO_PROXY"] = "localhost,127.0.0.1,::1";
  variables["NODE_USE_ENV_PROXY"] = "1";
  for (const char* name : {"GRADLE_OPTS", "MAVEN_OPTS"}) {
    variables[name] +=
        fmt::format(" -Dhttp.proxyHost=127.0.0.1 -Dhttp.proxyPort={0} -Dhttps.proxyHost=127.0.0.1 "
                    "-Dhttps.proxyPort={0} -Daether.connector.http.useSystemProperties=true",
                    own);
  }
}

void Proxy::serve(std::vector<Descriptor> listeners) const {
  for (std::size_t at = 0; at < listeners.size(); ++at) {
    std::thread(acceptAll, hosts_, std::move(listeners[at]),
                at == 0 ? std::nullopt : std::optional(ports_[at]))
        .detach();
  }
}

} // namespace t3::sandbox
