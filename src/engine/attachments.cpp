#include "t3/engine/attachments.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"

namespace t3::engine {
namespace {

using core::Attachment;
using core::AttachmentType;

/// Models refuse larger ones. It also bounds what the loop reads for one prompt.
constexpr std::int64_t maxInlineImageBytes = 3'750'000;

std::optional<std::string> imageTypeOf(std::string_view bytes) {
  if (bytes.starts_with("\x89PNG\r\n")) {
    return "image/png";
  }
  if (bytes.starts_with("\xFF\xD8\xFF")) {
    return "image/jpeg";
  }
  if (bytes.starts_with("GIF87a") || bytes.starts_with("GIF89a")) {
    return "image/gif";
  }
  if (bytes.starts_with("RIFF") && bytes.size() > 12 && bytes.substr(8, 4) == "WEBP") {
    return "image/webp";
  }
  return std::nullopt;
}

/// One name, which leads to no other folder.
std::string safeName(std::string_view given) {
  std::string name(trim(lastBytes(oneLine(cleanUtf8(given.substr(given.find_last_of("/\\") + 1))), 200)));
  std::ranges::replace_if(name, [](char letter) { return letter >= 0 && letter < ' '; }, '_');
  return name.find_first_not_of('.') == std::string::npos ? "file" : name;
}

Path fileOf(const config::Layout& layout, const Attachment& attachment) {
  return layout.attachments() / attachment.id / attachment.name;
}

Path recordOf(const config::Layout& layout, const std::string& id) {
  return layout.attachments() / (id + ".json");
}

} // namespace

Result<Attachment> storeAttachment(const config::Layout& layout, std::string_view name,
                                   std::string_view bytes) {
  if (bytes.size() > maxAttachmentBytes) {
    return fail(ErrorCode::TooLarge,
                "The file is larger than the limit of 10 MiB. Put it in the workspace, and name it.");
  }
  const auto image = imageTypeOf(bytes);
  Attachment attachment{image ? AttachmentType::Image : AttachmentType::File, randomUuid(), safeName(name),
                        image.value_or("application/octet-stream"), std::ssize(bytes)};
  T3_TRY(makePrivateFolder(layout.attachments() / attachment.id));
  T3_TRY(replaceFile(fileOf(layout, attachment), bytes));
  T3_TRY(replaceFile(recordOf(layout, attachment.id), dumpJson(encode(attachment))));
  return attachment;
}

Result<Attachment> findAttachment(const config::Layout& layout, const std::string& id) {
  const bool plain = id.find_first_not_of("0123456789abcdef-") == std::string::npos;
  auto attachment = decodeText<Attachment>(plain ? readFile(recordOf(layout, id), 4096).value_or("") : "");
  if (!attachment || !pathExists(fileOf(layout, *attachment))) {
    return invalid("There is no attachment \"{}\". Store the file with attachment_upload first.",
                   ellipsize(id, 80));
  }
  return attachment;
}

void dropAttachments(const config::Layout& layout, const std::vector<Attachment>& attachments) {
  for (const Attachment& attachment : attachments) {
    std::error_code ignored;
    std::filesystem::remove(recordOf(layout, attachment.id), ignored);
    std::filesystem::remove(fileOf(layout, attachment), ignored);
    std::filesystem::remove(layout.attachments() / attachment.id, ignored);
  }
}

void attach(core::Prompt& prompt, const std::vector<Attachment>& attachments, const config::Layout& layout) {
  for (const Attachment& attachment : attachments) {
    const Path file = fileOf(layout, attachment);
    const bool fits = attachment.type == AttachmentType::Image && attachment.sizeBytes <= maxInlineImageBytes;
    const std::string bytes = fits ? readFile(file, maxInlineImageBytes).value_or("") : "";
    if (!bytes.empty()) {
      prompt.images.push_back({attachment.mimeType, file.string(), toBase64(bytes)});
    }
    // Models refuse a blank text, so an image that comes alone is named too.
    if (bytes.empty() || trim(prompt.text).empty()) {
      prompt.text += fmt::format("\n\nAttached file: {}", file.string());
    }
  }
}

} // namespace t3::engine
