#pragma once

// libcurl brings some thirty libraries with it. Linking it would make every keeper and every start pay for
// them.

#include "t3/base/result.hpp"

#include <curl/curl.h>

namespace t3::net {

struct Curl {
  decltype(&curl_easy_init) easyInit;
  decltype(&curl_easy_cleanup) easyCleanup;
  decltype(&curl_easy_setopt) easySetopt;
  decltype(&curl_easy_getinfo) easyGetinfo;
  decltype(&curl_easy_perform) easyPerform;
  decltype(&curl_easy_strerror) easyStrerror;
  decltype(&curl_slist_append) slistAppend;
  decltype(&curl_slist_free_all) slistFreeAll;
  decltype(&curl_multi_init) multiInit;
  decltype(&curl_multi_cleanup) multiCleanup;
  decltype(&curl_multi_setopt) multiSetopt;
  decltype(&curl_multi_add_handle) multiAddHandle;
  decltype(&curl_multi_remove_handle) multiRemoveHandle;
  decltype(&curl_multi_socket_action) multiSocketAction;
  decltype(&curl_multi_info_read) multiInfoRead;
  decltype(&curl_url) url;
  decltype(&curl_url_cleanup) urlCleanup;
  decltype(&curl_url_set) urlSet;
  decltype(&curl_url_get) urlGet;
  decltype(&curl_free) free;
};

/// Loads the library at the first call that succeeds, and for good. Any thread may call it.
Result<const Curl*> loadCurl();

} // namespace t3::net
