#pragma once

// Addresses that are their own credential, for what a browser fetches or posts without one.

#include "t3/ops/operations.hpp"

namespace t3::ops {

inline constexpr std::string_view assetsPath = "/api/assets/";
inline constexpr std::string_view uploadsPath = "/api/attachments/upload/";

/// By the end of its name. Anything that a browser should not show is application/octet-stream.
std::string_view mediaTypeOf(std::string_view name);

/// What a token says, once its signature, its time and its session have been found good.
struct AssetGrant {
  auth::Session session;
  Json claims;
};

/// `route` is one of the two paths above.
Result<AssetGrant> redeemAssetToken(workflows::Services& services, std::string_view route,
                                    std::string_view token);

/// A regular file that is open.
struct Asset {
  std::string name;
  std::string mediaType;
  bool isDownload = false;
  std::size_t size = 0;
  /// Up to `count` bytes from `offset`. Blocks.
  std::function<Result<std::string>(std::size_t count, std::size_t offset)> read;
};

Async<Result<Asset>> openAsset(engine::Engine& engine, Json claims);

/// The bytes outlive the call. A repeat with the same ones changes nothing.
Async<Result<>> takeUpload(engine::Engine& engine, Json claims, std::string_view bytes);

} // namespace t3::ops
