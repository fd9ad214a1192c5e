#include "t3/daemon/bootstrap.hpp"

#include <fcntl.h>
#include <poll.h>
#include <unistd.h>

namespace t3::daemon {
namespace {

/// The app may keep its end open.
Result<std::string> readBootstrapLine(int descriptor) {
  constexpr std::size_t maxBytes = 64U << 10U;
  constexpr int waitMs = 10'000;
  std::string text;
  while (!text.contains('\n') && text.size() < maxBytes) {
    pollfd waiting{descriptor, POLLIN, 0};
    std::array<char, 4096> buffer{};
    const ssize_t count =
        poll(&waiting, 1, waitMs) == 1 ? read(descriptor, buffer.data(), buffer.size()) : -1;
    if (count < 0) {
      return invalid("Nothing can be read from --bootstrap-fd {}. Write one line of JSON to it.", descriptor);
    }
    if (count == 0) {
      break;
    }
    text.append(buffer.data(), static_cast<std::size_t>(count));
  }
  return text.substr(0, text.find('\n'));
}

} // namespace

Result<Json> readBootstrap(int descriptor) {
  T3_LET(line, readBootstrapLine(descriptor));
  if (descriptor > STDERR_FILENO) {
    close(descriptor);
  }
  const Json given = parseJson(line).value_or(Json());
  const auto port = integerAt(given, "port");
  if (textAt(given, "mode") != "desktop" || !port || *port < 0 || *port > UINT16_MAX) {
    return invalid(
        "The line on --bootstrap-fd must be a JSON object whose mode is \"desktop\", with a port.");
  }
  for (const char* key : {"desktopBootstrapToken", "desktopBootstrapSecret"}) {
    // Guesses at these are not limited as those at a pairing code are.
    if (const std::size_t size = textAt(given, key).size();
        !member(given, key).is_null() && (size < 16 || size > 512)) {
      return invalid("The {} on --bootstrap-fd must be a random text of 16 to 512 characters.", key);
    }
  }
  Json kept;
  for (const char* key : {"mode", "port", "host", "t3Home", "tailscaleServeEnabled", "desktopBootstrapToken",
                          "desktopBootstrapSecret"}) {
    kept[key] = member(given, key);
  }
  return kept;
}

Result<> handBootstrapOn(const Json& bootstrap, std::vector<std::string>& argv) {
  std::array<int, 2> ends{};
  if (pipe(ends.data()) != 0) {
    return fail(ErrorCode::Internal, "No pipe could be made for the restart. Start the app again.");
  }
  const Descriptor reading(ends[0]);
  const Descriptor writing(ends[1]);
  fcntl(writing.get(), F_SETFL, O_NONBLOCK);
  T3_TRY(writeAll(writing.get(), dumpJson(bootstrap)));
  dup2(reading.get(), STDIN_FILENO);
  for (auto word = argv.begin(); word != argv.end(); ++word) {
    if (word->starts_with("--bootstrap-fd=")) {
      *word = "--bootstrap-fd=0";
    } else if (*word == "--bootstrap-fd" && word + 1 != argv.end()) {
      *++word = "0";
    }
  }
  return {};
}

} // namespace t3::daemon
