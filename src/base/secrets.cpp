#include "t3/base/secrets.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <array>

namespace t3 {
namespace {

constexpr std::array secretEndings{"token",     "tokens",     "secret",     "secrets",     "password",
                                   "passwd",    "passphrase", "credential", "credentials", "apikey",
                                   "accesskey", "privatekey", "secretkey",  "extraheader"};
constexpr std::array secretWords{"key",    "keys", "pass", "pat",   "auth",
                                 "cookie", "dsn",  "jwt",  "creds", "webhook"};

std::string withoutUrlSecrets(std::string text) {
  for (std::size_t at = text.find("://"); at != std::string::npos; at = text.find("://", at)) {
    const bool isWeb = lowerAscii(text.substr(at < 5 ? 0 : at - 5, 5)).contains("http");
    at += 3;
    const std::string authority = text.substr(at, text.find_first_of("/ \t\r\n\"'<", at) - at);
    // A name alone is a token for the web, and only a name for ssh.
    if (const std::size_t end = authority.rfind('@');
        end != std::string::npos && (isWeb || authority.find(':') < end)) {
      text.erase(at, end + 1);
    }
  }
  return text;
}

} // namespace

bool isNamedLikeSecret(std::string_view name) {
  std::string lower = lowerAscii(name);
  std::ranges::replace_if(lower, [](unsigned char letter) { return std::isalnum(letter) == 0; }, '_');
  return std::ranges::any_of(split(lower, '_'), [](std::string_view word) {
    return std::ranges::count(secretWords, word) > 0 ||
           std::ranges::any_of(secretEndings, [&](const char* ending) { return word.ends_with(ending); });
  });
}

bool hasUrlWithSecret(std::string_view text) {
  return text.contains('@') && withoutUrlSecrets(std::string(text)).size() != text.size();
}

std::string withoutSecrets(std::string_view text) {
  std::string kept;
  while (!text.empty()) {
    const std::string_view line = text.substr(0, std::min(text.find('\n'), text.size() - 1) + 1);
    text.remove_prefix(line.size());
    const std::string_view start = trim(line);
    // `name = value`, `name: value`, or an element of XML.
    const std::size_t end = start.starts_with('<') ? (start.contains("</") ? start.find('>') : 0)
                            : start.contains('=')  ? start.find('=')
                                                   : start.find(": ");
    const std::string_view name = start.substr(0, end == std::string_view::npos ? 0 : end);
    if (start.starts_with('[') || start.starts_with("</") ||
        !isNamedLikeSecret(name.substr(name.rfind('/') + 1))) {
      kept += line;
    }
  }
  return withoutUrlSecrets(std::move(kept));
}

} // namespace t3
