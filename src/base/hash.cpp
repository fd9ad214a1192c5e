#include "t3/base/hash.hpp"

// OpenSSL's newer digest interface loads providers first, which costs each start milliseconds.
#define OPENSSL_SUPPRESS_DEPRECATED
#include "t3/base/text.hpp"

#include <openssl/crypto.h>
#include <openssl/evp.h>
#include <openssl/hmac.h>
#include <openssl/sha.h>

#include <stdexcept>

namespace t3 {

std::string toHex(std::string_view bytes) {
  constexpr std::string_view digits = "0123456789abcdef";
  std::string hex;
  hex.reserve(bytes.size() * 2);
  for (const char byte : bytes) {
    hex += digits[static_cast<unsigned char>(byte) >> 4U];
    hex += digits[static_cast<unsigned char>(byte) & 0x0FU];
  }
  return hex;
}

std::string toBase64(std::string_view bytes) {
  std::string text((bytes.size() + 2) / 3 * 4, '\0');
  EVP_EncodeBlock(reinterpret_cast<unsigned char*>(text.data()),
                  reinterpret_cast<const unsigned char*>(bytes.data()), static_cast<int>(bytes.size()));
  return text;
}

std::string toBase64Url(std::string_view bytes) {
  return replaced(replaced(replaced(toBase64(bytes), "+", "-"), "/", "_"), "=", "");
}

std::optional<std::string> fromBase64(std::string_view text) {
  text = text.substr(0, text.find_last_not_of('=') + 1);
  // The decoder wants padding, and counts it as data. Only the last group is copied for that.
  const std::string_view whole = text.substr(0, text.size() / 4 * 4);
  std::string last(text.substr(whole.size()));
  last.resize(last.empty() ? 0 : 4, '=');
  std::string bytes(whole.size() / 4 * 3 + 3, '\0');
  const auto decode = [&](std::string_view groups, std::size_t at) {
    return EVP_DecodeBlock(reinterpret_cast<unsigned char*>(bytes.data() + at),
                           reinterpret_cast<const unsigned char*>(groups.data()),
                           static_cast<int>(groups.size())) >= 0;
  };
  if (!decode(whole, 0) || !decode(last, bytes.size() - 3)) {
    return std::nullopt;
  }
  bytes.resize(text.size() * 3 / 4);
  return bytes;
}

std::string sha256(std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  SHA256_CTX context;
  SHA256_Init(&context);
  SHA256_Update(&context, bytes.data(), bytes.size());
  SHA256_Final(reinterpret_cast<unsigned char*>(digest.data()), &context);
  return digest;
}

std::string hmacSha256(std::string_view key, std::string_view bytes) {
  std::string digest(SHA256_DIGEST_LENGTH, '\0');
  if (HMAC(EVP_sha256(), key.data(), static_cast<int>(key.size()),
           reinterpret_cast<const unsigned char*>(bytes.data()), bytes.size(),
           reinterpret_cast<unsigned char*>(digest.data()), nullptr) == nullptr) {
    throw std::runtime_error("OpenSSL could not compute an HMAC.");
  }
  return digest;
}

std::string derivedId(std::string_view text) {
  std::string id = toHex(sha256(text)).substr(0, 32);
  for (const std::size_t at : {20U, 16U, 12U, 8U}) {
    id.insert(at, "-");
  }
  return id;
}

bool secretsEqual(std::string_view a, std::string_view b) {
  return a.size() == b.size() && CRYPTO_memcmp(a.data(), b.data(), a.size()) == 0;
}

} // namespace t3
