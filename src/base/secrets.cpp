#include "t3/base/secrets.hpp"

#include "t3/base/text.hpp"

#include <algorithm>
#include <array>

namespace t3 {
namespace {

constexpr std::array secretEndings{"token",     "tokens",     "secret",     "secrets",     "password",
                                   "passwd",    "passphrase", "credential", "credentials", "apikey",
                                   "accesskey", "privatekey", "secretkey",  "extraheader", "sshpass"};
constexpr std::array secretWords{"key", "keys", "pass",  "pat",     "auth", "cookie",
                                 "dsn", "jwt",  "creds", "webhook", "pw"};
/// For names that say it in no single word.
constexpr std::array secretPhrases{"_pwd_", "bw_session_", "op_session_", "connection_string_",
                                   "connectionstrings_"};

/// Bundler keeps a host's credentials under its name, as in BUNDLE_GITHUB__COM.
bool isBundlerHost(std::string_view lower) {
  const std::string_view first = lower.substr(0, lower.find("__"));
  return lower.starts_with("bundle_") && first != lower && first != "bundle_build" && first != "bundle_gem" &&
         first != "bundle_local" && first != "bundle_mirror";
}

/// Empties elements like `<password>`, wherever they are on their line.
std::string withoutXmlSecrets(std::string text) {
  for (std::size_t end = text.find("</"); end != std::string::npos; end = text.find("</", end + 2)) {
    const std::string name = text.substr(end + 2, std::min<std::size_t>(text.find('>', end) - end - 2, 40));
    const std::size_t start = text.rfind('>', end) + 1;
    if (isNamedLikeSecret(name) && std::string_view(text).substr(0, start).ends_with("<" + name + ">")) {
      text.erase(start, end - start);
      end = start;
    }
  }
  return text;
}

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
  std::ranges::replace_if(lower, [](unsigned char letter) { return std::isalpha(letter) == 0; }, '_');
  const bool hasPhrase = std::ranges::any_of(
      secretPhrases, [name = lower + "_"](const char* phrase) { return name.contains(phrase); });
  return hasPhrase || isBundlerHost(lower) ||
         std::ranges::any_of(split(lower, '_'), [](std::string_view word) {
           return std::ranges::count(secretWords, word) > 0 ||
                  std::ranges::any_of(secretEndings,
                                      [&](const char* ending) { return word.ends_with(ending); });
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
    // `name = value` or `name: value`.
    const std::size_t end = start.contains('=') ? start.find('=') : start.find(": ");
    const std::string_view name = start.substr(0, end == std::string_view::npos ? 0 : end);
    if (start.starts_with('[') || start.starts_with('<') ||
        !isNamedLikeSecret(name.substr(name.rfind('/') + 1))) {
      kept += line;
    }
  }
  return withoutUrlSecrets(withoutXmlSecrets(std::move(kept)));
}

} // namespace t3
