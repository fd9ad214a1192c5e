#include "t3/net/certificate.hpp"

#include "pinned_key.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"

#include <openssl/pem.h>
#include <openssl/x509v3.h>

#include <memory>

namespace t3::net {
namespace {

using Bio = std::unique_ptr<BIO, decltype(&BIO_free)>;
using Certificate = std::unique_ptr<X509, decltype(&X509_free)>;
using PrivateKey = std::unique_ptr<EVP_PKEY, decltype(&EVP_PKEY_free)>;

constexpr std::string_view pinPrefix = "sha256//";
constexpr long secondsPerDay = 86'400;
/// Apple's systems refuse a certificate that lasts over 825 days.
constexpr long certificateDays = 820;
/// It is renewed only when a server starts, and one may run for long.
constexpr long renewalDays = 365;

Bio readerOf(const std::string& pem) {
  return {BIO_new_mem_buf(pem.data(), static_cast<int>(std::min(pem.size(), maxPemBytes))), BIO_free};
}

/// Null if the text holds none.
Certificate firstCertificate(const std::string& pem) {
  return {PEM_read_bio_X509(readerOf(pem).get(), nullptr, noPassphrase, nullptr), X509_free};
}

Result<std::string> keyDigestOf(const std::string& pem) {
  const Certificate certificate = firstCertificate(pem);
  unsigned char* key = nullptr;
  const int size = certificate ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate.get()), &key) : 0;
  if (size <= 0) {
    return invalid("The pinned certificate cannot be read. Give a PEM certificate.");
  }
  const std::unique_ptr<unsigned char, void (*)(unsigned char*)> owned(
      key, [](unsigned char* bytes) { OPENSSL_free(bytes); });
  return sha256({reinterpret_cast<const char*>(key), static_cast<std::size_t>(size)});
}

bool isGoodFor(X509* certificate, const std::string& name) {
  std::time_t renewal = std::time(nullptr) + (renewalDays * secondsPerDay);
  return X509_cmp_time(X509_get0_notAfter(certificate), &renewal) > 0 &&
         (X509_check_ip_asc(certificate, name.c_str(), 0) == 1 ||
          X509_check_host(certificate, name.data(), name.size(), 0, nullptr) == 1);
}

/// In the syntax of OpenSSL's configuration. A name that could not stand in a URL is left out.
std::string alternativeNames(const std::vector<std::string>& names) {
  std::string list;
  for (const std::string& name : names) {
    const std::unique_ptr<ASN1_OCTET_STRING, decltype(&ASN1_OCTET_STRING_free)> address(
        a2i_IPADDRESS(name.c_str()), ASN1_OCTET_STRING_free);
    if (address || (!name.empty() && !name.starts_with('.') &&
                    name.find_first_not_of("abcdefghijklmnopqrstuvwxyz0123456789.-") == std::string::npos)) {
      list += fmt::format("{}{}:{}", list.empty() ? "" : ",", address ? "IP" : "DNS", name);
    }
  }
  return list;
}

bool addExtension(X509* certificate, int kind, const std::string& value) {
  const std::unique_ptr<X509_EXTENSION, decltype(&X509_EXTENSION_free)> extension(
      X509V3_EXT_conf_nid(nullptr, nullptr, kind, value.c_str()), X509_EXTENSION_free);
  return extension && X509_add_ext(certificate, extension.get(), -1) == 1;
}

/// Null if OpenSSL fails.
Certificate selfSigned(EVP_PKEY* key, const std::vector<std::string>& names) {
  Certificate made(X509_new(), X509_free);
  X509* certificate = made.get();
  // Firefox refuses two certificates with one issuer and serial number, so the name differs each time.
  const std::string title = "t3d " + toHex(randomBytes(8));
  const bool done =
      made && X509_set_version(certificate, X509_VERSION_3) == 1 &&
      ASN1_INTEGER_set(X509_get_serialNumber(certificate), 1) == 1 &&
      X509_NAME_add_entry_by_txt(X509_get_subject_name(certificate), "CN", MBSTRING_ASC,
                                 reinterpret_cast<const unsigned char*>(title.c_str()), -1, -1, 0) == 1 &&
      X509_set_issuer_name(certificate, X509_get_subject_name(certificate)) == 1 &&
      X509_gmtime_adj(X509_getm_notBefore(certificate), -secondsPerDay) != nullptr &&
      X509_gmtime_adj(X509_getm_notAfter(certificate), certificateDays * secondsPerDay) != nullptr &&
      X509_set_pubkey(certificate, key) == 1 &&
      addExtension(certificate, NID_basic_constraints, "critical,CA:FALSE") &&
      addExtension(certificate, NID_ext_key_usage, "serverAuth") &&
      addExtension(certificate, NID_subject_alt_name, alternativeNames(names)) &&
      X509_sign(certificate, key, EVP_sha256()) > 0;
  return done ? std::move(made) : Certificate(nullptr, X509_free);
}

} // namespace

int noPassphrase(char*, int, int, void*) {
  return -1;
}

Result<> ensureCertificate(const Path& file, const std::vector<std::string>& names) {
  const bool exists = pathExists(file);
  T3_LET(kept, exists ? readFile(file, maxPemBytes) : "");
  const PrivateKey key(exists ? PEM_read_bio_PrivateKey(readerOf(kept).get(), nullptr, noPassphrase, nullptr)
                              : EVP_EC_gen("P-256"),
                       EVP_PKEY_free);
  if (exists && !key) {
    return invalid("{} holds no usable key. Remove it to get a new one, and link other machines again.",
                   file.string());
  }
  if (const Certificate old = firstCertificate(kept); old && isGoodFor(old.get(), names.front())) {
    return {};
  }
  const Certificate certificate = key ? selfSigned(key.get(), names) : Certificate(nullptr, X509_free);
  const Bio pem(BIO_new(BIO_s_mem()), BIO_free);
  if (!certificate || !pem || PEM_write_bio_X509(pem.get(), certificate.get()) != 1 ||
      PEM_write_bio_PrivateKey(pem.get(), key.get(), nullptr, nullptr, 0, nullptr, nullptr) != 1) {
    return fail(ErrorCode::Internal, "OpenSSL could not make a certificate. Give --tls-cert and --tls-key.");
  }
  char* bytes = nullptr;
  const long size = BIO_get_mem_data(pem.get(), &bytes);
  return replaceFile(file, {bytes, static_cast<std::size_t>(size)});
}

Result<std::string> fingerprintOf(const std::string& pem) {
  T3_LET(digest, keyDigestOf(pem));
  return toHex(digest);
}

std::optional<std::string> pinOf(std::string_view fingerprint) {
  std::string digest(32, '\0');
  std::size_t size = 0;
  const int decoded = OPENSSL_hexstr2buf_ex(reinterpret_cast<unsigned char*>(digest.data()), digest.size(),
                                            &size, std::string(fingerprint).c_str(), '\0');
  return decoded == 1 && size == digest.size() ? std::optional(std::string(pinPrefix) + toBase64(digest))
                                               : std::nullopt;
}

Result<std::string> pinnedKeyOf(const std::string& pem) {
  if (pem.starts_with(pinPrefix)) {
    return pem;
  }
  T3_LET(digest, keyDigestOf(pem));
  return std::string(pinPrefix) + toBase64(digest);
}

} // namespace t3::net
