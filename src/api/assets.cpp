// The routes whose token is their credential. What they serve is an agent's or a stranger's, so it is
// sandboxed, and never has the app's origin.

#include "t3/ops/assets.hpp"

#include "authenticate.hpp"
#include "doors.hpp"

#include "t3/base/text.hpp"

#include <nlohmann/json.hpp>

namespace t3::api {
namespace {

constexpr std::size_t assetPieceBytes = 256U << 10U;
constexpr std::size_t maxPageBytes = 10U << 20U;

constexpr const char* inertPolicy =
    "sandbox; default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; media-src 'self'";

constexpr const char* pagePolicy =
    "sandbox allow-scripts; default-src 'none'; script-src 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "style-src 'unsafe-inline' data:; img-src data: blob:; font-src data:; media-src data: blob:; "
    "form-action 'none'";

/// No policy keeps a page from navigating itself, but its parent's does. So a page is served inside a frame
/// of a parent that has no script, and may frame no address.
constexpr std::string_view pageStart =
    R"(<!doctype html><html lang="en"><meta name="viewport" content="width=device-width"><title>Render</title>)"
    R"(<iframe title="Page" sandbox="allow-scripts" style="position:fixed;inset:0;width:100%;height:100%;border:0" srcdoc=")";

/// It tells the app its height, keeps a link from blanking it, and takes WebRTC away for browsers that lack
/// Connection-Allowlist.
constexpr std::string_view pagePrelude =
    "<base href='about:srcdoc'><script>"
    "for(const n of Object.getOwnPropertyNames(window))/^(webkit)?RTC/.test(n)?delete window[n]:0;"
    "addEventListener('click',e=>{if(e.target.closest?.('a[href]:not([href^=\\'#\\'])'))e.preventDefault()});"
    "{const tell=()=>top.postMessage({renderHeight:document.documentElement.scrollHeight},'*');"
    "addEventListener('load',tell);new ResizeObserver(tell).observe(document.documentElement)}</script>";

Result<std::string> framedPage(const ops::Asset& asset) {
  T3_LET(page, asset.read(maxPageBytes, 0));
  return fmt::format("{}{}{}\"></iframe>", pageStart, pagePrelude,
                     replaced(replaced(page, "&", "&amp;"), "\"", "&quot;"));
}

Result<Json> claimsOfToken(const HttpExchange& http, std::string_view route, std::string_view token) {
  T3_LET(grant, ops::redeemAssetToken(http.services, route, token));
  const bool isOwn = !grant.session.expiresAt && !http.isRemote();
  T3_TRY(isOwn ? Result<>() : checkClient(http, grant.session.kind));
  return std::move(grant.claims);
}

net::Response assetHead(const ops::Asset& asset, const char* policy) {
  const bool isSaved = asset.isDownload || asset.mediaType == "application/octet-stream";
  return {
      200,
      {{"content-type", asset.mediaType + (asset.mediaType.starts_with("text/") ? "; charset=utf-8" : "")},
       {"content-disposition",
        fmt::format("{}; filename*=UTF-8''{}", isSaved ? "attachment" : "inline", percentEncode(asset.name))},
       {"content-security-policy", policy},
       // These two are for what that policy does not cover: WebRTC, early connections and lookups of names.
       {"connection-allowlist", policy == pagePolicy ? "()" : "(response-origin)"},
       {"x-dns-prefetch-control", "off"},
       {"referrer-policy", "no-referrer"},
       {"x-content-type-options", "nosniff"},
       {"cache-control", "no-store"},
       {"access-control-allow-origin", "*"}}};
}

} // namespace

Handled serveAsset(const HttpExchange& http, std::string_view rest) {
  engine::Loop& loop = http.services.engine.loop();
  T3_CO_LET(claims, claimsOfToken(http, ops::assetsPath, rest.substr(0, rest.find('/'))));
  const auto asset = co_await ops::openAsset(http.services.engine, std::move(claims));
  if (!asset && asset.error().code == ErrorCode::InvalidRequest) {
    http.respondJson({{"code", "not_found"}, {"message", "The file is no longer there."}}, 404);
    co_return Result<>();
  }
  T3_CO_TRY(asset);
  if (asset->mediaType == "text/html" && !asset->isDownload && asset->size <= maxPageBytes &&
      http.header("accept").value_or("").contains("text/html")) {
    net::Response response = assetHead(*asset, pagePolicy);
    T3_CO_LET(page, co_await loop.offload(engine::Pool::Chores, {}, [&] { return framedPage(*asset); }));
    response.body = std::move(page);
    http.exchange->respond(std::move(response));
    co_return Result<>();
  }
  const auto writer = http.exchange->respondInPieces(assetHead(*asset, inertPolicy));
  for (std::size_t offset = 0;; offset += assetPieceBytes) {
    auto piece =
        co_await loop.offload(engine::Pool::Chores, {}, [&] { return asset->read(assetPieceBytes, offset); });
    const bool isLast = offset + assetPieceBytes >= asset->size;
    // A body that stops before its last piece ends with the connection, so the client sees the fault.
    if (!piece) {
      break;
    }
    const bool sent = co_await Completion<bool>(
        [&](Callback<bool> done) { writer->write(std::move(*piece), isLast, std::move(done)); });
    if (!sent || isLast) {
      break;
    }
  }
  co_return Result<>();
}

Handled acceptUpload(const HttpExchange& http, std::string_view token) {
  T3_CO_LET(claims, claimsOfToken(http, ops::uploadsPath, token));
  T3_CO_TRY(co_await ops::takeUpload(http.services.engine, std::move(claims), http.request().body));
  http.respond({204});
  co_return Result<>();
}

} // namespace t3::api
