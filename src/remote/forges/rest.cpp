#include "rest.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"
#include "t3/net/client.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

constexpr int maxPages = 30;
constexpr int maxRedirects = 3;
constexpr std::size_t maxRemembered = 4096;
constexpr std::size_t pageSize = 100;
constexpr std::size_t maxReplyBytes = 16U << 20U;

std::optional<std::int64_t> numberIn(const net::Response& response, std::string_view header) {
  return leadingNumber<std::uint32_t>(valueOf(response.headers, header).value_or(""));
}

/// Links are written with the server's public address, which `apiUrl` need not be.
std::optional<std::string> nextLink(const net::Response& response, const Access& access,
                                    const std::string& url) {
  const std::size_t queryStart = std::min(url.find('?'), url.size());
  for (std::string_view link : split(valueOf(response.headers, "link").value_or(""), '<')) {
    if (link.contains("rel=\"next\"")) {
      link = link.substr(0, link.find('>'));
      return link.starts_with(access.apiUrl + "/") || !link.contains('?')
                 ? std::string(link)
                 : url.substr(0, queryStart) + std::string(link.substr(link.find('?')));
    }
  }
  // Gitea gives only a count for some lists.
  Pairs query = parseForm(url.substr(std::min(queryStart + 1, url.size())));
  const auto size = asNumber<std::uint16_t>(valueOf(query, "limit").value_or(""));
  const std::int64_t page = asNumber<std::uint16_t>(valueOf(query, "page").value_or("")).value_or(1);
  if (!size || numberIn(response, "x-total-count") <= page * *size) {
    return std::nullopt;
  }
  std::erase_if(query, [](const auto& pair) { return pair.first == "page"; });
  return fmt::format(
      "{}?{}&page={}", url.substr(0, queryStart),
      joined(query, "&", [](const auto& pair) { return pair.first + "=" + percentEncode(pair.second); }),
      page + 1);
}

bool isRedirect(const net::Response& response) {
  return response.status == 301 || response.status == 302 || response.status == 303 || response.status == 307;
}

std::unexpected<Error> ledAstray(const std::string& host) {
  return fail(ErrorCode::Unavailable,
              "{} pointed outside its API, or in a circle. Check its apiUrl in settings.json.", host);
}

std::unexpected<Error> noUsableAnswer(const std::string& host, const net::Response& response) {
  return isRedirect(response)
             ? ledAstray(host)
             : fail(ErrorCode::Unavailable, "{} gave no usable answer (status {}). Try again later.", host,
                    response.status);
}

std::unexpected<Error> overRate(const std::string& host, Time until) {
  return fail(ErrorCode::RateLimited, "The rate limit of {} is spent. Try again after {}.", host,
              formatTime(until));
}

} // namespace

std::string Answer::complaint() const {
  const Json& message = member(body, "message").is_null() ? member(body, "error") : member(body, "message");
  std::string text = message.is_string() ? message.get<std::string>()
                     : message.is_null() ? ""
                                         : dumpJson(message);
  for (const Json& error : arrayAt(body, "errors")) {
    text += " " + (error.is_string() ? error.get<std::string>() : textAt(error, "message"));
  }
  text = ellipsize(oneLine(text), 400);
  text.erase(text.find_last_not_of(". ") + 1);
  return fmt::format("\"{}\" (status {})", text, status);
}

Result<Json> Rest::get(const Access& access, const std::string& path, Digest digest) {
  T3_LET(all, getPages(access, path, digest, Memory::Kept));
  return std::move(all.digest);
}

Result<Json> Rest::getOnce(const Access& access, const std::string& path, Digest digest) {
  T3_LET(all, getPages(access, path, digest, Memory::None));
  if (all.next) {
    return fail(ErrorCode::TooLarge, "{} lists more than {} pages of them. Ask for fewer.", access.host,
                maxPages);
  }
  return std::move(all.digest);
}

Result<Rest::Page> Rest::getPages(const Access& access, const std::string& path, Digest digest,
                                  Memory memory) {
  T3_LET(all, getPage(access, access.apiUrl + path, digest, memory));
  for (int count = 1; all.digest.is_array() && all.next && count < maxPages; ++count) {
    T3_LET(later, getPage(access, *all.next, digest, memory));
    all.digest.insert(all.digest.end(), later.digest.begin(), later.digest.end());
    all.next = std::move(later.next);
  }
  return std::move(all);
}

Result<Rest::Page> Rest::getPage(const Access& access, const std::string& url, Digest digest, Memory memory) {
  const std::string key = sha256(access.token) + url;
  Page page;
  if (const std::scoped_lock lock(mutex_); pages_.contains(key)) {
    page = pages_[key];
  }
  net::ClientRequest request{.url = url};
  if (!page.etag.empty()) {
    request.headers.emplace_back("If-None-Match", page.etag);
  }
  T3_LET(response, send(access, std::move(request)));
  if (response.status == 403 || response.status == 404 || response.status == 410) {
    return fail(
        ErrorCode::PullRequestNotFound,
        "{} has no such pull request or repository, or the token may not read it (status {}). Check both.",
        access.host, response.status);
  }
  if (response.status != 304 || page.etag.empty()) {
    const auto reply = parseJson(response.body);
    if (response.status != 200 || !reply || !reply->is_structured()) {
      return noUsableAnswer(access.host, response);
    }
    page = {std::string(valueOf(response.headers, "etag").value_or("")), digest(*reply),
            nextLink(response, access, url)};
    // A full last page stays the same when another begins, and a 304 would not say so.
    page.etag = reply->is_array() && reply->size() == pageSize && !page.next ? "" : page.etag;
  }
  if (memory == Memory::Kept && !page.etag.empty()) {
    remember(key, page);
  }
  return page;
}

Result<Answer> Rest::write(const Access& access, std::string method, const std::string& path,
                           const Json& body) {
  T3_LET(response, send(access, {std::move(method),
                                 access.apiUrl + path,
                                 {{"Content-Type", "application/json"}},
                                 dumpJson(body)}));
  if (response.status >= 500 || isRedirect(response)) {
    return noUsableAnswer(access.host, response);
  }
  return Answer{response.status, parseJson(response.body).value_or(Json())};
}

std::string Rest::logTail(const Access& access, const std::string& path, const std::string& attempt) {
  const std::string key = sha256(access.token) + access.apiUrl + path + attempt;
  if (const std::scoped_lock lock(mutex_); pages_.contains(key)) {
    pages_[key].usedAt = currentTime();
    return pages_[key].digest.get<std::string>();
  }
  auto response = send(access, {.url = access.apiUrl + path});
  // The file may be in some other service's storage, under a signed URL. That gets no token.
  const std::string place(
      response && isRedirect(*response) ? valueOf(response->headers, "location").value_or("") : "");
  const std::string origin =
      access.apiUrl.substr(0, access.apiUrl.find('/', access.apiUrl.find("://") + 3)) + "/";
  if (place.starts_with("https://") || place.starts_with(origin)) {
    response = net::fetch({.url = place, .maxResponseBytes = maxReplyBytes});
  }
  std::string tail = response && response->status == 200 ? endOfLog(response->body) : "";
  remember(key, {.digest = tail});
  return tail;
}

Result<net::Response> Rest::send(const Access& access, net::ClientRequest request) {
  const std::string& host = access.host;
  request.headers.insert(request.headers.end(), access.headers.begin(), access.headers.end());
  request.headers.insert(request.headers.end(),
                         {{"Authorization", "Bearer " + access.token}, {"User-Agent", "t3d/" T3_VERSION}});
  request.timeout = request.method == "GET" ? 20s : 60s;
  request.maxResponseBytes = maxReplyBytes;
  for (int redirects = 0; redirects <= maxRedirects && request.url.starts_with(access.apiUrl + "/");
       ++redirects) {
    if (const std::scoped_lock lock(mutex_); allowances_[host].blockedUntil > currentTime()) {
      return overRate(host, allowances_[host].blockedUntil);
    }
    T3_LET(response, net::fetch(request));
    if (const std::scoped_lock lock(mutex_); noteRate(host, response)) {
      return overRate(host, allowances_[host].blockedUntil);
    }
    // GitLab also answers so when the account may not merge.
    if (response.status == 401 && request.method == "GET") {
      if (access.onRefused) {
        access.onRefused();
      }
      return fail(ErrorCode::PullRequestWatch, "{} refused t3d's token. Sign in again, or replace the token.",
                  host);
    }
    request.url = valueOf(response.headers, "location").value_or("");
    if (!isRedirect(response) || !request.url.starts_with(access.apiUrl + "/")) {
      return std::move(response);
    }
  }
  return ledAstray(host);
}

bool Rest::noteRate(const std::string& host, const net::Response& response) {
  Allowance& allowance = allowances_[host];
  const Time now = currentTime();
  const auto retryAfter = numberIn(response, "retry-after");
  const bool spent = numberIn(response, "x-ratelimit-remaining") == 0;
  const bool refused =
      response.status == 429 ||
      (response.status == 403 && (retryAfter || spent || response.body.contains("rate limit")));
  Time until = spent ? Time(std::chrono::seconds(numberIn(response, "x-ratelimit-reset").value_or(0))) : now;
  if (refused && retryAfter) {
    until = now + std::chrono::seconds(*retryAfter);
  } else if (refused && until <= now) {
    until = now + (1min * (1U << static_cast<unsigned>(std::min(allowance.refusals, 6))));
  }
  allowance.refusals = refused ? allowance.refusals + 1 : 0;
  allowance.blockedUntil = std::max(allowance.blockedUntil, std::min<Time>(until, now + 2h));
  return refused;
}

void Rest::remember(const std::string& key, Page page) {
  const std::scoped_lock lock(mutex_);
  page.usedAt = currentTime();
  if (!pages_.contains(key)) {
    std::erase_if(pages_, [&](const auto& entry) { return entry.second.usedAt < page.usedAt - 1h; });
  }
  if (pages_.contains(key) || pages_.size() < maxRemembered) {
    pages_[key] = std::move(page);
  }
}

} // namespace t3::remote
