#include "t3/remote/web_push.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/json.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/net/url.hpp"

#include <nlohmann/json.hpp>
#include <openssl/ec.h>
#include <openssl/evp.h>
#include <openssl/pem.h>

#include <algorithm>
#include <cstdlib>

namespace t3::remote {
namespace {

using CurveKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;
using MemoryBio = std::unique_ptr<BIO, decltype(&BIO_free)>;

/// Of Chrome, Chromium, Firefox, Safari and Edge. One with a dot in front stands for the names below it.
constexpr std::array<std::string_view, 5> pushServices{"fcm.googleapis.com", "jmt17.google.com",
                                                       "updates.push.services.mozilla.com", ".push.apple.com",
                                                       ".notify.windows.com"};
constexpr int coordinateBytes = 32;
constexpr std::size_t pointBytes = 65;
constexpr std::size_t authBytes = 16;
constexpr int tagBytes = 16;

unsigned char* bytesIn(std::string& text) {
  return reinterpret_cast<unsigned char*>(text.data());
}

std::string_view pushVariable(const char* name, std::string_view fallback = {}) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : fallback;
}

std::unexpected<Error> pushCryptoFailure() {
  return fail(ErrorCode::Internal, "OpenSSL could not prepare a push message. Try again.");
}

/// Empty if it is not that.
std::string fromBase64Url(std::string text) {
  std::ranges::replace(text, '-', '+');
  std::ranges::replace(text, '_', '/');
  return fromBase64(text).value_or("");
}

/// Uncompressed. Empty unless the key has one of P-256's size.
std::string pointOf(EVP_PKEY* key) {
  std::string point(pointBytes, '\0');
  std::size_t size = 0;
  const int got = EVP_PKEY_get_octet_string_param(key, "encoded-pub-key", bytesIn(point), pointBytes, &size);
  return got == 1 && size == pointBytes ? point : "";
}

Result<CurveKey> readPushKey(const std::string& pem) {
  const MemoryBio text(BIO_new_mem_buf(pem.data(), static_cast<int>(pem.size())), BIO_free);
  const auto noPassphrase = [](char*, int, int, void*) { return -1; };
  CurveKey key(PEM_read_bio_PrivateKey(text.get(), nullptr, noPassphrase, nullptr), EVP_PKEY_free);
  if (!key || pointOf(key.get()).empty()) {
    return fail(ErrorCode::Internal,
                "userdata/secrets/push-key holds no usable key. Remove it to get a new one.");
  }
  return key;
}

/// Empty if the peer's point is not on the curve.
std::string sharedSecret(EVP_PKEY* own, std::string peerPoint) {
  const CurveKey peer(EVP_PKEY_new(), EVP_PKEY_free);
  const std::unique_ptr<EVP_PKEY_CTX, decltype(&EVP_PKEY_CTX_free)> context(EVP_PKEY_CTX_new(own, nullptr),
                                                                            EVP_PKEY_CTX_free);
  std::string secret(coordinateBytes, '\0');
  std::size_t size = secret.size();
  const bool done = peer && context && EVP_PKEY_copy_parameters(peer.get(), own) == 1 &&
                    EVP_PKEY_set1_encoded_public_key(peer.get(), bytesIn(peerPoint), peerPoint.size()) == 1 &&
                    EVP_PKEY_derive_init(context.get()) == 1 &&
                    EVP_PKEY_derive_set_peer(context.get(), peer.get()) == 1 &&
                    EVP_PKEY_derive(context.get(), bytesIn(secret), &size) == 1;
  return done ? secret : "";
}

/// The first 32 bytes of HKDF with SHA-256. Its info is the label, a zero and the context.
std::string hkdf(std::string_view salt, std::string_view secret, const std::string& label,
                 const std::string& context = {}) {
  return hmacSha256(hmacSha256(salt, secret), label + '\0' + context + '\1');
}

/// As aes128gcm, in one record.
Result<std::string> encryptFor(const PushSubscription& subscription, std::string message) {
  const CurveKey own(EVP_EC_gen("P-256"), EVP_PKEY_free);
  if (!own) {
    return pushCryptoFailure();
  }
  const std::string ownPoint = pointOf(own.get());
  const std::string peerPoint = fromBase64Url(subscription.p256dh);
  const std::string auth = fromBase64Url(subscription.auth);
  const bool isUncompressed = peerPoint.size() == pointBytes && peerPoint.front() == '\4';
  const std::string shared = isUncompressed ? sharedSecret(own.get(), peerPoint) : "";
  if (shared.empty() || auth.size() != authBytes) {
    return invalid("The subscription's keys are not valid. Give p256dh and auth as the browser gives them.");
  }
  const std::string secret = hkdf(auth, shared, "WebPush: info", peerPoint + ownPoint);
  const std::string salt = randomBytes(16);
  // The cipher takes 16 bytes of the one, and 12 of the other.
  std::string key = hkdf(salt, secret, "Content-Encoding: aes128gcm");
  std::string nonce = hkdf(salt, secret, "Content-Encoding: nonce");

  // The mark of a last record, then padding, so that the size says little of the text.
  constexpr std::size_t sizeStep = 256;
  message += '\2';
  message.resize((message.size() + sizeStep - 1) / sizeStep * sizeStep);
  std::string tag(tagBytes, '\0');
  const std::unique_ptr<EVP_CIPHER_CTX, decltype(&EVP_CIPHER_CTX_free)> cipher(EVP_CIPHER_CTX_new(),
                                                                               EVP_CIPHER_CTX_free);
  int size = static_cast<int>(message.size());
  if (!cipher ||
      EVP_EncryptInit_ex(cipher.get(), EVP_aes_128_gcm(), nullptr, bytesIn(key), bytesIn(nonce)) != 1 ||
      EVP_EncryptUpdate(cipher.get(), bytesIn(message), &size, bytesIn(message), size) != 1 ||
      EVP_EncryptFinal_ex(cipher.get(), bytesIn(tag), &size) != 1 ||
      EVP_CIPHER_CTX_ctrl(cipher.get(), EVP_CTRL_GCM_GET_TAG, tagBytes, tag.data()) != 1) {
    return pushCryptoFailure();
  }
  // A record size of 4,096, and the size of the point that follows.
  return salt + std::string{0, 0, 16, 0, pointBytes} + ownPoint + message + tag;
}

/// A JSON Web Token, signed with ES256.
Result<std::string> vapidToken(EVP_PKEY* key, const std::string& origin, Time now) {
  const auto expiry = std::chrono::floor<std::chrono::seconds>(now + std::chrono::hours(12));
  // Apple's service refuses a token without a contact, or with one at a name such as localhost.
  const Json claims = {{"aud", origin},
                       {"exp", expiry.time_since_epoch().count()},
                       {"sub", pushVariable("T3_PUSH_CONTACT", "mailto:t3d@example.com")}};
  std::string text = toBase64Url(R"({"typ":"JWT","alg":"ES256"})") + "." + toBase64Url(dumpJson(claims));
  const std::unique_ptr<EVP_MD_CTX, decltype(&EVP_MD_CTX_free)> context(EVP_MD_CTX_new(), EVP_MD_CTX_free);
  std::string der(EVP_PKEY_get_size(key), '\0');
  std::size_t size = der.size();
  if (!context || EVP_DigestSignInit(context.get(), nullptr, EVP_sha256(), nullptr, key) != 1 ||
      EVP_DigestSign(context.get(), bytesIn(der), &size, bytesIn(text), text.size()) != 1) {
    return pushCryptoFailure();
  }
  const unsigned char* start = bytesIn(der);
  const std::unique_ptr<ECDSA_SIG, decltype(&ECDSA_SIG_free)> parts(
      d2i_ECDSA_SIG(nullptr, &start, static_cast<long>(size)), ECDSA_SIG_free);
  std::string r(coordinateBytes, '\0');
  std::string s(coordinateBytes, '\0');
  if (!parts || BN_bn2binpad(ECDSA_SIG_get0_r(parts.get()), bytesIn(r), coordinateBytes) < 0 ||
      BN_bn2binpad(ECDSA_SIG_get0_s(parts.get()), bytesIn(s), coordinateBytes) < 0) {
    return pushCryptoFailure();
  }
  return text + "." + toBase64Url(r + s);
}

} // namespace

// A list of names holds behind a proxy too, and whatever a name resolves to, since the certificate must
// match.
Result<std::string> pushOriginOf(std::string_view endpoint) {
  const auto url = net::parseUrl(endpoint);
  if (!url && url.error().code != ErrorCode::InvalidRequest) {
    return std::unexpected(url.error());
  }
  if (!url || !url->secure) {
    return invalid("The endpoint must be an https URL with no user name. Give it as the browser gives it.");
  }
  const std::string authority = lowerAscii(url->authority);
  std::string origin = "https://" + authority;
  const auto isAt = [&](std::string_view service) {
    return service.starts_with('.') ? authority.ends_with(service) : authority == service;
  };
  const auto isOwn = [&](std::string_view listed) { return lowerAscii(trim(listed)) == origin; };
  if (std::ranges::none_of(pushServices, isAt) &&
      std::ranges::none_of(split(pushVariable("T3_PUSH_ORIGINS"), ','), isOwn)) {
    return invalid("{} is not a push service that t3d knows. To allow it, start the daemon with it in "
                   "T3_PUSH_ORIGINS.",
                   ellipsize(oneLine(origin), 100));
  }
  return origin;
}

Result<std::string> makePushKey() {
  const CurveKey key(EVP_EC_gen("P-256"), EVP_PKEY_free);
  const MemoryBio pem(BIO_new(BIO_s_mem()), BIO_free);
  if (!key || !pem ||
      PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return pushCryptoFailure();
  }
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(pem.get(), &bytes);
  return std::string(bytes, static_cast<std::size_t>(size));
}

Result<std::string> publicPushKey(const std::string& key) {
  T3_LET(signer, readPushKey(key));
  return toBase64Url(pointOf(signer.get()));
}

Result<net::ClientRequest> pushRequest(const PushSubscription& subscription, const std::string& key,
                                       std::string message, Time now) {
  T3_LET(origin, pushOriginOf(subscription.endpoint));
  T3_LET(body, encryptFor(subscription, std::move(message)));
  T3_LET(signer, readPushKey(key));
  T3_LET(token, vapidToken(signer.get(), origin, now));
  net::ClientRequest request{.method = "POST",
                             .url = subscription.endpoint,
                             .body = std::move(body),
                             .timeout = std::chrono::seconds(10),
                             .maxResponseBytes = 64U << 10U};
  request.headers = {{"authorization", "vapid t=" + token + ", k=" + toBase64Url(pointOf(signer.get()))},
                     {"content-encoding", "aes128gcm"},
                     {"content-type", "application/octet-stream"},
                     {"ttl", std::to_string(pushLife.count())},
                     // A phone that dozes holds back all that is less urgent.
                     {"urgency", "high"},
                     {"user-agent", "t3d/" T3_VERSION}};
  return request;
}

} // namespace t3::remote
