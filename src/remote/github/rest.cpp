#include "rest.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"
#include "t3/net/client.hpp"

#include <algorithm>

namespace t3::remote {
namespace {

constexpr int maxPages = 30;
constexpr int maxRedirects = 3;
constexpr std::size_t maxRemembered = 4096;
constexpr std::size_t pageSize = 100;

std::optional<std::int64_t> numberIn(const net::Response& response, std::string_view header) {
  return leadingNumber<std::uint32_t>(valueOf(response.headers, header).value_or(""));
}

std::optional<std::string> nextLink(const net::Response& response) {
  for (const std::string_view link : split(valueOf(response.headers, "link").value_or(""), '<')) {
    if (link.contains("rel=\"next\"")) {
      return std::string(link.substr(0, link.find('>')));
    }
  }
  return std::nullopt;
}

std::unexpected<Error> overRate(const std::string& host, Time until) {
  return fail(ErrorCode::RateLimited, "The rate limit of {} is spent. Try again after {}.", host,
              formatTime(until));
}

} // namespace

Result<Json> GitHubRest::get(const config::Settings& settings, const std::string& host,
                             const std::string& path, Digest digest) {
  T3_LET(access, tokens_.accessTo(settings, host));
  T3_LET(page, getPage(host, access, access.apiUrl + path, digest));
  Json all = std::move(page.digest);
  for (int count = 1; all.is_array() && page.next && count < maxPages; ++count) {
    T3_LET(later, getPage(host, access, *page.next, digest));
    all.insert(all.end(), later.digest.begin(), later.digest.end());
    page.next = std::move(later.next);
  }
  return all;
}

Result<GitHubRest::Page> GitHubRest::getPage(const std::string& host, const GitHubAccess& access,
                                             const std::string& url, Digest digest) {
  const std::string key = sha256(access.token) + url;
  Page page;
  if (const std::scoped_lock lock(mutex_); pages_.contains(key)) {
    page = pages_[key];
  }
  T3_LET(response, send(host, access, url, page.etag));
  if (response.status == 401) {
    tokens_.forget(host);
    return fail(ErrorCode::PullRequestWatch, "{} refused t3d's token. Sign in again, or replace the token.",
                host);
  }
  if (response.status == 403 || response.status == 404 || response.status == 410) {
    return fail(ErrorCode::PullRequestNotFound,
                "{} has no such pull request, or the token may not read it (status {}). Check both.", host,
                response.status);
  }
  if (response.status != 304 || page.etag.empty()) {
    const auto reply = parseJson(response.body);
    if (response.status != 200 || !reply || !reply->is_structured()) {
      return fail(ErrorCode::Unavailable, "{} gave no usable answer (status {}). Try again later.", host,
                  response.status);
    }
    page = {std::string(valueOf(response.headers, "etag").value_or("")), digest(*reply), nextLink(response)};
    // A full last page stays the same when another begins, and a 304 would not say so.
    page.etag = reply->is_array() && reply->size() == pageSize && !page.next ? "" : page.etag;
  }
  remember(key, page);
  return page;
}

Result<net::Response> GitHubRest::send(const std::string& host, const GitHubAccess& access, std::string url,
                                       const std::string& etag) {
  net::ClientRequest request{.url = std::move(url),
                             .headers = {{"Accept", "application/vnd.github+json"},
                                         {"Authorization", "Bearer " + access.token},
                                         {"User-Agent", "t3d/" T3_VERSION},
                                         {"X-GitHub-Api-Version", "2022-11-28"}},
                             .timeout = 20s,
                             .maxResponseBytes = 16U << 20U};
  if (!etag.empty()) {
    request.headers.emplace_back("If-None-Match", etag);
  }
  for (int redirects = 0; redirects <= maxRedirects && request.url.starts_with(access.apiUrl + "/");
       ++redirects) {
    if (const std::scoped_lock lock(mutex_); allowances_[host].blockedUntil > currentTime()) {
      return overRate(host, allowances_[host].blockedUntil);
    }
    T3_LET(response, net::fetch(request));
    if (const std::scoped_lock lock(mutex_); noteRate(host, response)) {
      return overRate(host, allowances_[host].blockedUntil);
    }
    if (response.status != 301 && response.status != 302 && response.status != 307) {
      return std::move(response);
    }
    request.url = valueOf(response.headers, "location").value_or("");
  }
  return fail(ErrorCode::Unavailable,
              "{} pointed outside its API, or in a circle. Check its apiUrl in settings.json.", host);
}

bool GitHubRest::noteRate(const std::string& host, const net::Response& response) {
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

void GitHubRest::remember(const std::string& key, Page page) {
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
