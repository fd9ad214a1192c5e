#pragma once

#include "curl_library.hpp"

#include "t3/net/client.hpp"

#include <array>

namespace t3::net {

/// One request as libcurl's easy handle, and its answer so far.
class Transfer {
public:
  Transfer(const Curl& curl, ClientRequest request);
  Transfer(const Transfer&) = delete;
  Transfer& operator=(const Transfer&) = delete;
  ~Transfer();

  Result<> prepare();
  [[nodiscard]] CURL* handle() const { return handle_; }
  /// Once libcurl has ended it with this code.
  Result<Response> finish(CURLcode code);

private:
  template <class Value>
  CURLcode set(CURLoption option, Value value) {
    return curl_.easySetopt(handle_, option, value);
  }
  [[nodiscard]] long number(CURLINFO info) const;

  void setMessage();
  void addHeader(const std::string& line);
  Result<> pinCertificate(const std::string& pem);
  void setTrust();
  [[nodiscard]] std::string causeOf(CURLcode code) const;

  static std::size_t onHeader(char* bytes, std::size_t size, std::size_t count, void* self);
  static std::size_t onBody(char* bytes, std::size_t size, std::size_t count, void* self);

  const Curl& curl_;
  ClientRequest request_;
  /// For errors, which must not quote the rest of the URL.
  std::string authority_;
  CURL* handle_;
  curl_slist* headers_ = nullptr;
  std::array<char, CURL_ERROR_SIZE> detail_{};
  Response response_;
  std::size_t headBytes_ = 0;
  bool tooLarge_ = false;
};

} // namespace t3::net
