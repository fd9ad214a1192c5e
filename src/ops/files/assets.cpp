#include "t3/ops/assets.hpp"

#include "checkout_files.hpp"
#include "signed_urls.hpp"

#include "t3/base/form.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/engine/attachments.hpp"
#include "t3/store/belongings.hpp"

namespace t3::ops {
namespace {

constexpr Duration signedUrlLife = std::chrono::hours(1);

/// The route is signed too, so that no token passes for a ticket or for one of the other kind.
std::string signatureOf(const auth::Authority& authority, std::string_view route, std::string_view claims) {
  return authority.sign(fmt::format("{} {}", route, claims));
}

SignedUrl signedUrl(const Call& call, std::string_view route, Json claims, std::string_view fileName = {}) {
  const Time expiresAt = currentTime() + signedUrlLife;
  claims["session"] = call.caller.id;
  claims["until"] = expiresAt.time_since_epoch().count();
  const std::string encoded = toBase64Url(dumpJson(claims));
  const std::string url =
      fmt::format("{}{}.{}{}{}", route, encoded, signatureOf(call.services.authority, route, encoded),
                  fileName.empty() ? "" : "/", percentEncode(fileName));
  return {url, call.services.daemon.origin() + url, expiresAt};
}

Reply<AttachmentUrl> attachmentUrl(Call& call, const AttachmentUrl::Args& args) {
  T3_CO_LET(found, co_await call.engine.loop().offload(engine::Pool::Chores, {}, [&] {
    return engine::findAttachment(call.engine.layout(), args.attachmentId);
  }));
  co_return signedUrl(call, assetsPath, {{"attachment", found.id}, {"download", args.download}}, found.name);
}

Reply<AttachmentUploadUrl> attachmentUploadUrl(Call& call, const AttachmentUploadUrl::Args& args) {
  if (std::cmp_greater(args.sizeBytes, engine::maxAttachmentBytes)) {
    co_return fail(ErrorCode::TooLarge,
                   "The file is larger than the limit of 10 MiB. Put it in the workspace, and name it.");
  }
  const std::string id = randomUuid();
  co_return AttachmentUploadUrl::Result{
      id, signedUrl(call, uploadsPath,
                    {{"id", id}, {"name", lastBytes(args.name, 200)}, {"size", args.sizeBytes}})};
}

Reply<AttachmentDelete> deleteAttachment(Call& call, const AttachmentDelete::Args& args) {
  const config::Layout& layout = call.engine.layout();
  co_return co_await call.engine.loop().offload(
      engine::Pool::Chores, "attachments", [&]() -> Result<AttachmentDelete::Result> {
        const auto found = engine::findAttachment(layout, args.attachmentId);
        T3_LET(reader, Reader::open(layout.database()));
        T3_LET(unused, store::attachmentsUnused(reader, {args.attachmentId}));
        if (found && !unused.empty()) {
          engine::dropAttachments(layout, {*found});
        }
        return AttachmentDelete::Result{found && !unused.empty()};
      });
}

Result<Asset> assetOf(const config::Layout& layout, const Json& claims) {
  Path file = textAt(claims, "file");
  std::string type(mediaTypeOf(file.native()));
  if (file.empty()) {
    T3_LET(found, engine::findAttachment(layout, textAt(claims, "attachment")));
    file = realPath(engine::fileOf(layout, found));
    type = found.type == AttachmentType::Image ? found.mimeType : mediaTypeOf(found.name);
  }
  T3_LET(opened, openRealFile(file));
  const auto shared = std::make_shared<OpenFile>(std::move(opened));
  return Asset{file.filename(), type, flagAt(claims, "download"), shared->size(),
               [shared](std::size_t count, std::size_t offset) { return shared->read(count, offset); }};
}

Result<> storeUpload(const config::Layout& layout, const Json& claims, std::string_view bytes,
                     std::uint64_t quota) {
  if (integerAt(claims, "size") != std::ssize(bytes)) {
    return invalid(
        "The body has {} bytes, which is not the size that was announced. Ask for another address.",
        bytes.size());
  }
  if (const auto stored = engine::findAttachment(layout, textAt(claims, "id"))) {
    return readFile(engine::fileOf(layout, *stored), bytes.size()) == bytes
               ? Result<>()
               : invalid("This address has taken another file. Ask for a new one.");
  }
  T3_TRY(engine::checkAttachmentRoom(layout, bytes.size(), quota));
  T3_TRY(engine::storeAttachment(layout, textAt(claims, "name"), bytes, textAt(claims, "id")));
  return {};
}

} // namespace

std::string_view mediaTypeOf(std::string_view name) {
  static constexpr auto types = std::to_array<std::pair<const char*, const char*>>({
      {".png.", "image/png"},
      {".jpg.jpeg.", "image/jpeg"},
      {".gif.", "image/gif"},
      {".webp.", "image/webp"},
      {".avif.", "image/avif"},
      {".ico.", "image/x-icon"},
      {".svg.", "image/svg+xml"},
      {".html.htm.", "text/html"},
      {".txt.md.log.csv.json.diff.patch.", "text/plain"},
      {".mp4.", "video/mp4"},
      {".webm.", "video/webm"},
      {".mp3.", "audio/mpeg"},
      {".wav.", "audio/wav"},
  });
  const std::string ending = lowerAscii(Path(name).extension().native());
  for (const auto& [endings, type] : types) {
    if (!ending.empty() && std::string_view(endings).contains(ending + ".")) {
      return type;
    }
  }
  return "application/octet-stream";
}

SignedUrl urlOfFile(const Call& call, const Path& file, bool download) {
  return signedUrl(call, assetsPath, {{"file", file.string()}, {"download", download}},
                   file.filename().native());
}

Result<AssetGrant> redeemAssetToken(workflows::Services& services, std::string_view route,
                                    std::string_view token) {
  const std::size_t dot = std::min(token.find('.'), token.size());
  std::string encoded(token.substr(0, dot));
  Json claims;
  if (secretsEqual(token.substr(dot), "." + signatureOf(services.authority, route, encoded))) {
    encoded = replaced(replaced(encoded, "-", "+"), "_", "/") + std::string((4 - dot % 4) % 4, '=');
    claims = parseJson(fromBase64(encoded).value_or("")).value_or(Json());
  }
  auto session = services.authority.peek(textAt(claims, "session"));
  if (!session || Time(Duration(integerAt(claims, "until").value_or(0))) <= currentTime()) {
    return fail(ErrorCode::Unauthenticated,
                "This address is wrong or has expired, or its session has ended. Ask for a new one.");
  }
  return AssetGrant{std::move(*session), std::move(claims)};
}

Async<Result<Asset>> openAsset(engine::Engine& engine, Json claims) {
  co_return co_await engine.loop().offload(engine::Pool::Chores, {},
                                           [&] { return assetOf(engine.layout(), claims); });
}

Async<Result<>> takeUpload(engine::Engine& engine, Json claims, std::string_view bytes) {
  const std::uint64_t quota = engine.settings()->limits.attachmentBytes;
  co_return co_await engine.loop().offload(engine::Pool::Chores, "attachments", [&] {
    return storeUpload(engine.layout(), claims, bytes, quota);
  });
}

Handlers assetHandlers() {
  return {serve<AttachmentUrl, attachmentUrl>(), serve<AttachmentUploadUrl, attachmentUploadUrl>(),
          serve<AttachmentDelete, deleteAttachment>()};
}

} // namespace t3::ops
