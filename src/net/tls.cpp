#include "tls.hpp"

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

namespace t3::net {
namespace {

namespace ssl = asio::ssl;

constexpr std::size_t maxPemBytes = 1U << 20U;

class AsioTlsLayer final : public TlsLayer {
public:
  AsioTlsLayer(Tcp::socket& socket, std::shared_ptr<ssl::context> context,
               ssl::stream_base::handshake_type role)
      : context_(std::move(context)), stream_(socket, *context_), role_(role) {}

  SSL* session() { return stream_.native_handle(); }

  void handshake(Transferred done) override { stream_.async_handshake(role_, withoutCount(std::move(done))); }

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

  std::optional<std::string> certificateProblem() override {
    const long verdict = SSL_get_verify_result(session());
    if (verdict == X509_V_OK) {
      return std::nullopt;
    }
    return verdict == X509_V_ERR_CERT_REJECTED ? "it is not the pinned one"
                                               : X509_verify_cert_error_string(verdict);
  }

private:
  static Callback<Problem> withoutCount(Transferred done) {
    return [done = std::move(done)](Problem problem) mutable { done(problem, 0); };
  }

  std::shared_ptr<ssl::context> context_;
  ssl::stream<Tcp::socket&> stream_;
  ssl::stream_base::handshake_type role_;
};

std::shared_ptr<ssl::context> makeContext(ssl::context::method method) {
  auto context = std::make_shared<ssl::context>(method);
  SSL_CTX_set_min_proto_version(context->native_handle(), TLS1_2_VERSION);
  return context;
}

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

int verifyPinned(X509_STORE_CTX* store, void* pinned) {
  const bool same = X509_cmp(X509_STORE_CTX_get0_cert(store), static_cast<X509*>(pinned)) == 0;
  X509_STORE_CTX_set_error(store, same ? X509_V_OK : X509_V_ERR_CERT_REJECTED);
  return same ? 1 : 0;
}

void expectHost(SSL* session, const std::string& host) {
  if (X509_VERIFY_PARAM_set1_ip_asc(SSL_get0_param(session), host.c_str()) != 1) {
    SSL_set1_host(session, host.c_str());
    SSL_set_tlsext_host_name(session, host.c_str());
  }
}

} // namespace

Result<TlsFactory> serverTls(const TlsFiles& files) {
  T3_LET(certificate, readFile(files.certificate, maxPemBytes));
  T3_LET(key, readFile(files.key, maxPemBytes));
  auto context = makeContext(ssl::context::tls_server);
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
  return [context](Tcp::socket& socket) {
    return std::make_unique<AsioTlsLayer>(socket, context, ssl::stream_base::server);
  };
}

Result<TlsFactory> clientTls(const std::string& host, const std::optional<std::string>& pinnedCertificate) {
  auto context = makeContext(ssl::context::tls_client);
  context->set_verify_mode(ssl::verify_peer);
  std::shared_ptr<X509> pinned;
  if (pinnedCertificate) {
    pinned = firstCertificate(*pinnedCertificate);
    if (!pinned) {
      return invalid("The pinned certificate cannot be read. Give a PEM certificate.");
    }
    SSL_CTX_set_cert_verify_callback(context->native_handle(), verifyPinned, pinned.get());
    // The context only borrows the certificate, so whatever keeps the one keeps the other.
    context = {context.get(), [context, pinned](ssl::context*) {}};
  } else {
    SSL_CTX_set_default_verify_paths(context->native_handle());
  }
  return [context, host](Tcp::socket& socket) {
    auto layer = std::make_unique<AsioTlsLayer>(socket, context, ssl::stream_base::client);
    expectHost(layer->session(), host);
    return layer;
  };
}

} // namespace t3::net
