#include "curl_library.hpp"

#include <dlfcn.h>

#include <mutex>
#include <optional>

namespace t3::net {
namespace {

#ifdef __APPLE__
constexpr const char* curlFile = "libcurl.4.dylib";
#else
constexpr const char* curlFile = "libcurl.so.4";
#endif

Result<Curl> openCurl() {
  void* library = dlopen(curlFile, RTLD_LAZY | RTLD_LOCAL);
  if (library == nullptr) {
    return fail(ErrorCode::Internal,
                "libcurl cannot be loaded ({}). Install it: Debian's package is libcurl4.", dlerror());
  }
  bool complete = true;
  const auto find = [&]<class Function>(Function& function, const char* name) {
    function = reinterpret_cast<Function>(dlsym(library, name));
    complete = complete && function != nullptr;
  };
  Curl curl{};
  decltype(&curl_global_init) globalInit = nullptr;
  find(globalInit, "curl_global_init");
  find(curl.easyInit, "curl_easy_init");
  find(curl.easyCleanup, "curl_easy_cleanup");
  find(curl.easySetopt, "curl_easy_setopt");
  find(curl.easyGetinfo, "curl_easy_getinfo");
  find(curl.easyPerform, "curl_easy_perform");
  find(curl.easyStrerror, "curl_easy_strerror");
  find(curl.slistAppend, "curl_slist_append");
  find(curl.slistFreeAll, "curl_slist_free_all");
  find(curl.multiInit, "curl_multi_init");
  find(curl.multiCleanup, "curl_multi_cleanup");
  find(curl.multiSetopt, "curl_multi_setopt");
  find(curl.multiAddHandle, "curl_multi_add_handle");
  find(curl.multiRemoveHandle, "curl_multi_remove_handle");
  find(curl.multiSocketAction, "curl_multi_socket_action");
  find(curl.multiInfoRead, "curl_multi_info_read");
  find(curl.url, "curl_url");
  find(curl.urlCleanup, "curl_url_cleanup");
  find(curl.urlSet, "curl_url_set");
  find(curl.urlGet, "curl_url_get");
  find(curl.free, "curl_free");
  if (!complete || globalInit(CURL_GLOBAL_DEFAULT) != CURLE_OK) {
    return fail(ErrorCode::Internal, "{} does not work. Install it again.", curlFile);
  }
  return curl;
}

} // namespace

Result<const Curl*> loadCurl() {
  static std::mutex mutex;
  static std::optional<Curl> loaded;
  const std::scoped_lock lock(mutex);
  if (!loaded) {
    T3_LET(curl, openCurl());
    loaded = curl;
  }
  return &*loaded;
}

} // namespace t3::net
