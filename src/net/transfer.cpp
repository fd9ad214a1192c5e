#include "transfer.hpp"

#include "head.hpp"
#include "pinned_key.hpp"

#include "t3/net/url.hpp"

#include <algorithm>
#include <cstdlib>
#include <system_error>

namespace t3::net {
namespace {

/// Null if it is empty, too.
const char* variableIfSet(const char* name) {
  const char* value = std::getenv(name);
  return value != nullptr && *value != '\0' ? value : nullptr;
}

bool namesProxy() {
  return std::ranges::any_of(std::array{"https_proxy", "HTTPS_PROXY", "http_proxy", "all_proxy", "ALL_PROXY"},
                             [](const char* name) { return variableIfSet(name) != nullptr; });
}

} // namespace

Transfer::Transfer(const Curl& curl, ClientRequest request)
    : curl_(curl), request_(std::move(request)), handle_(curl.easyInit()) {}

Transfer::~Transfer() {
  curl_.easyCleanup(handle_);
  curl_.slistFreeAll(headers_);
}

Result<> Transfer::prepare() {
  T3_LET(url, parseUrl(request_.url));
  authority_ = url.authority;
  if (!isToken(request_.method)) {
    return invalid("That is not an HTTP method. Use one such as GET or POST.");
  }
  if (handle_ == nullptr) {
    return fail(ErrorCode::Unavailable, "There is no memory for a request to {}. Try again.", authority_);
  }
  set(CURLOPT_URL, request_.url.c_str());
  set(CURLOPT_PATH_AS_IS, 1L);
  set(CURLOPT_HTTP_VERSION, static_cast<long>(CURL_HTTP_VERSION_1_1));
  set(CURLOPT_SSLVERSION, static_cast<long>(CURL_SSLVERSION_TLSv1_2));
  set(CURLOPT_TIMEOUT_MS, static_cast<long>(std::max(request_.timeout, Duration(1)).count()));
  set(CURLOPT_TCP_KEEPALIVE, 1L);
  set(CURLOPT_NOSIGNAL, 1L);
  // Without it, a timeout would wait on the loop for the thread that looks up the name.
  set(CURLOPT_QUICK_EXIT, 1L);
  // libcurl sends a request again if a connection that it reused breaks, and not all are safe to repeat.
  set(CURLOPT_FORBID_REUSE, 1L);
  set(CURLOPT_SUPPRESS_CONNECT_HEADERS, 1L);
  set(CURLOPT_ERRORBUFFER, detail_.data());
  set(CURLOPT_HEADERFUNCTION, &Transfer::onHeader);
  set(CURLOPT_HEADERDATA, this);
  set(CURLOPT_WRITEFUNCTION, &Transfer::onBody);
  set(CURLOPT_WRITEDATA, this);
  if (request_.direct) {
    set(CURLOPT_PROXY, "");
  }
  setMessage();
  setTrust();
  return url.secure && request_.pinnedCertificate ? pinCertificate(*request_.pinnedCertificate) : Result<>();
}

void Transfer::setMessage() {
  if (request_.method == "HEAD") {
    set(CURLOPT_NOBODY, 1L);
  } else if (request_.method != "GET" || !request_.body.empty()) {
    set(CURLOPT_POSTFIELDSIZE_LARGE, static_cast<curl_off_t>(request_.body.size()));
    set(CURLOPT_POSTFIELDS, request_.body.data());
    set(CURLOPT_CUSTOMREQUEST, request_.method.c_str());
  }
  const std::string lines = headerLines(request_.headers);
  for (const std::string_view line : split(lines, '\n')) {
    // To libcurl "Name:" takes a header away, and "Name;" is an empty one.
    if (const std::string_view header = trim(line); !header.empty()) {
      const std::size_t colon = header.find(':');
      addHeader(colon + 1 < header.size() ? std::string(header)
                                          : fmt::format("{};", header.substr(0, colon)));
    }
  }
  for (const std::string name : {"content-type", "expect"}) {
    if (std::ranges::none_of(request_.headers,
                             [&](const auto& header) { return lowerAscii(header.first) == name; })) {
      addHeader(name + ":");
    }
  }
  addHeader("Connection: close");
  set(CURLOPT_HTTPHEADER, headers_);
}

void Transfer::addHeader(const std::string& line) {
  curl_slist* longer = curl_.slistAppend(headers_, line.c_str());
  if (longer == nullptr) {
    throw std::bad_alloc();
  }
  headers_ = longer;
}

Result<> Transfer::pinCertificate(const std::string& pem) {
  T3_LET(pin, pinnedKeyOf(pem));
  if (set(CURLOPT_PINNEDPUBLICKEY, pin.c_str()) != CURLE_OK) {
    return fail(ErrorCode::Internal,
                "This system's libcurl cannot pin a certificate. Install one that is built with OpenSSL.");
  }
  set(CURLOPT_SSL_VERIFYPEER, 0L);
  set(CURLOPT_SSL_VERIFYHOST, 0L);
  return {};
}

// The curl program reads these variables, and the library does not.
void Transfer::setTrust() {
  const char* bundle = variableIfSet("CURL_CA_BUNDLE");
  const char* file = bundle != nullptr ? bundle : variableIfSet("SSL_CERT_FILE");
  const char* folder = bundle != nullptr ? nullptr : variableIfSet("SSL_CERT_DIR");
  if (file != nullptr) {
    set(CURLOPT_CAINFO, file);
    set(CURLOPT_PROXY_CAINFO, file);
  }
  if (folder != nullptr) {
    set(CURLOPT_CAPATH, folder);
    set(CURLOPT_PROXY_CAPATH, folder);
  }
  // Parsing the system's bundle holds the loop up. libcurl keeps the result only if no folder is named too.
  constexpr long keptSeconds = 600;
  const char* systemBundle = nullptr;
  if (file == nullptr && folder == nullptr &&
      curl_.easyGetinfo(handle_, CURLINFO_CAINFO, &systemBundle) == CURLE_OK && systemBundle != nullptr &&
      set(CURLOPT_CA_CACHE_TIMEOUT, keptSeconds) == CURLE_OK) {
    set(CURLOPT_CAPATH, static_cast<const char*>(nullptr));
  }
}

std::size_t Transfer::onHeader(char* bytes, std::size_t /*size*/, std::size_t count, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  const std::string_view line(bytes, count);
  transfer.headBytes_ += count;
  if (line.starts_with("HTTP/")) {
    // Those before it belong to an interim response, such as 100 Continue.
    transfer.response_.headers.clear();
  } else if (const std::size_t colon = line.find(':'); colon != std::string_view::npos) {
    transfer.response_.headers.emplace_back(lowerAscii(line.substr(0, colon)), trim(line.substr(colon + 1)));
  }
  return transfer.headBytes_ <= maxHeadBytes ? count : 0;
}

std::size_t Transfer::onBody(char* bytes, std::size_t /*size*/, std::size_t count, void* self) {
  Transfer& transfer = *static_cast<Transfer*>(self);
  transfer.tooLarge_ = transfer.response_.body.size() + count > transfer.request_.maxResponseBytes;
  if (transfer.tooLarge_) {
    return 0;
  }
  transfer.response_.body.append(bytes, count);
  return count;
}

long Transfer::number(CURLINFO info) const {
  long value = 0;
  curl_.easyGetinfo(handle_, info, &value);
  return value;
}

// libcurl's detailed message may quote a proxy's password, and differs from one try to the next.
std::string Transfer::causeOf(CURLcode code) const {
  if (const long status = number(CURLINFO_HTTP_CONNECTCODE); status >= 300) {
    return fmt::format("the proxy answered {}", status);
  }
  if (headBytes_ > maxHeadBytes) {
    return "its headers are too long";
  }
  if (code == CURLE_SSL_CONNECT_ERROR) {
    return "no TLS handshake";
  }
  const long systemError = code == CURLE_COULDNT_CONNECT ? number(CURLINFO_OS_ERRNO) : 0;
  return systemError != 0 ? std::generic_category().message(static_cast<int>(systemError))
                          : curl_.easyStrerror(code);
}

Result<Response> Transfer::finish(CURLcode code) {
  if (code == CURLE_OK) {
    response_.status = static_cast<int>(number(CURLINFO_RESPONSE_CODE));
    return std::move(response_);
  }
  if (tooLarge_) {
    return fail(ErrorCode::TooLarge, "The answer of {} is over the limit of {} bytes. Ask for less.",
                authority_, request_.maxResponseBytes);
  }
  if (code == CURLE_OPERATION_TIMEDOUT) {
    return fail(ErrorCode::Unavailable, "{} did not answer within {} ms. Try again.", authority_,
                request_.timeout.count());
  }
  if (code == CURLE_SSL_PINNEDPUBKEYNOTMATCH || code == CURLE_PEER_FAILED_VERIFICATION) {
    return fail(ErrorCode::Unavailable,
                "The certificate of {} is refused: {}. Check the address and the certificate.", authority_,
                code == CURLE_PEER_FAILED_VERIFICATION ? oneLine(cleanUtf8(detail_.data()))
                                                       : "it is not the pinned one");
  }
  if (code == CURLE_SSL_CACERT_BADFILE) {
    return fail(ErrorCode::Unavailable,
                "The trusted certificates cannot be read: {}. Install ca-certificates, or check "
                "CURL_CA_BUNDLE and SSL_CERT_FILE.",
                oneLine(cleanUtf8(detail_.data())));
  }
  return fail(ErrorCode::Unavailable,
              "The request to {} failed: {}. Check the address, and that the server is up.{}", authority_,
              causeOf(code),
              !request_.direct && namesProxy() ? " A proxy is set: check that too, and NO_PROXY." : "");
}

} // namespace t3::net
