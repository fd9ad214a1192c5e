#include "tls.hpp"

#include "pinned_key.hpp"

#include "t3/base/hash.hpp"

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

namespace t3::net {
namespace {

namespace ssl = asio::ssl;

constexpr std::size_t maxPemBytes = 1U << 20U;

class AsioTlsLayer final : public TlsLayer {
public:
  AsioTlsLayer(Tcp::socket& socket, std::shared_ptr<ssl::context> context)
      : context_(std::move(context)), stream_(socket, *context_) {}

  SSL* session() { return stream_.native_handle(); }

  void handshake(Transferred done) override {
    stream_.async_handshake(ssl::stream_base::server, withoutCount(std::move(done)));
  }

  void read(asio::mutable_buffer into, Transferred done) override {
    stream_.async_read_some(into, std::move(done));
  }

  void write(const Slices& from, Transferred done) override {
    stream_.async_write_some(from, std::move(done));
  }

  void sayGoodbye(Transferred done) override {
    SSL_set_shutdown(session(), SSL_get_shutdown(session()) | SSL_RECEIVED_SHUTDOWN);
    stream_.async_shutdown(withoutCount(std::move(done)));
  }

private:
  static Callback<Problem> withoutCount(Transferred done) {
    return [done = std::move(done)](Problem problem) mutable { done(problem, 0); };
  }

  std::shared_ptr<ssl::context> context_;
  ssl::stream<Tcp::socket&> stream_;
};

/// Keeps OpenSSL from asking for a passphrase on the terminal.
int noPassphrase(char*, int, int, void*) {
  return -1;
}

/// Null if the text holds none.
std::shared_ptr<X509> firstCertificate(const std::string& pem) {
  const std::unique_ptr<BIO, decltype(&BIO_free)> input(
      BIO_new_mem_buf(pem.data(), static_cast<int>(std::min(pem.size(), maxPemBytes))), BIO_free);
  return {PEM_read_bio_X509(input.get(), nullptr, noPassphrase, nullptr), X509_free};
}

} // namespace

Result<TlsFactory> serverTls(const TlsFiles& files) {
  T3_LET(certificate, readFile(files.certificate, maxPemBytes));
  T3_LET(key, readFile(files.key, maxPemBytes));
  auto context = std::make_shared<ssl::context>(ssl::context::tls_server);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  SSL_CTX_set_default_passwd_cb(context->native_handle(), noPassphrase);
  // The key goes first: a certificate that does not match then drops it, which the last check sees.
  Problem problem;
  if (context->use_private_key(asio::buffer(key), ssl::context::pem, problem)) {
    return invalid("{} holds no usable TLS key. Give a PEM private key without a passphrase.",
                   files.key.string());
  }
  if (context->use_certificate_chain(asio::buffer(certificate), problem)) {
    return invalid("{} holds no usable TLS certificate ({}). Give a PEM certificate.",
                   files.certificate.string(), problem.message());
  }
  if (SSL_CTX_check_private_key(context->native_handle()) != 1) {
    return invalid("The TLS key {} does not belong to the certificate {}. Give a matching pair.",
                   files.key.string(), files.certificate.string());
  }
  return [context](Tcp::socket& socket) { return std::make_unique<AsioTlsLayer>(socket, context); };
}

Result<std::string> pinnedKeyOf(const std::string& pem) {
  const auto certificate = firstCertificate(pem);
  unsigned char* key = nullptr;
  const int size = certificate ? i2d_X509_PUBKEY(X509_get_X509_PUBKEY(certificate.get()), &key) : 0;
  if (size <= 0) {
    return invalid("The pinned certificate cannot be read. Give a PEM certificate.");
  }
  const std::unique_ptr<unsigned char, void (*)(unsigned char*)> owned(
      key, [](unsigned char* bytes) { OPENSSL_free(bytes); });
  return "sha256//" + toBase64(sha256({reinterpret_cast<const char*>(key), static_cast<std::size_t>(size)}));
}

} // namespace t3::net
