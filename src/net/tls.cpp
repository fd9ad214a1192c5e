#include "tls.hpp"

#include "pinned_key.hpp"

#include <boost/asio/ssl/context.hpp>
#include <boost/asio/ssl/stream.hpp>

namespace t3::net {
namespace {

namespace ssl = asio::ssl;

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

} // namespace t3::net
