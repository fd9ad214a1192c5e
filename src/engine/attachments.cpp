#include "t3/engine/attachments.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/random.hpp"
#include "t3/base/text.hpp"
#include "t3/git/worktrees.hpp"
#include "t3/store/belongings.hpp"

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

bool isAttachmentId(const std::string& id) {
  return !id.empty() && id.find_first_not_of("0123456789abcdef-") == std::string::npos;
}

Path recordOf(const config::Layout& layout, const std::string& id) {
  return layout.attachments() / (id + ".json");
}

} // namespace

Path fileOf(const config::Layout& layout, const Attachment& attachment) {
  return layout.attachments() / attachment.id / attachment.name;
}

Result<> checkAttachmentRoom(const config::Layout& layout, std::uint64_t bytes, std::uint64_t quota) {
  if (git::diskUse(layout.attachments()) + bytes > quota) {
    return fail(
        ErrorCode::TooLarge,
        "Attachments would take more than their {} MiB. Delete threads that have some, run `t3 doctor "
        "--fix`, or raise limits.attachmentBytes.",
        quota >> 20U);
  }
  return {};
}

Result<Attachment> storeAttachment(const config::Layout& layout, std::string_view name,
                                   std::string_view bytes, std::string_view id) {
  if (bytes.size() > maxAttachmentBytes) {
    return fail(ErrorCode::TooLarge,
                "The file is larger than the limit of 10 MiB. Put it in the workspace, and name it.");
  }
  const auto image = imageTypeOf(bytes);
  Attachment attachment{image ? AttachmentType::Image : AttachmentType::File,
                        id.empty() ? randomUuid() : std::string(id), safeName(name),
                        image.value_or("application/octet-stream"), std::ssize(bytes)};
  T3_TRY(makePrivateFolder(layout.attachments() / attachment.id));
  T3_TRY(replaceFile(fileOf(layout, attachment), bytes));
  T3_TRY(replaceFile(recordOf(layout, attachment.id), dumpJson(encode(attachment))));
  return attachment;
}

Result<Attachment> findAttachment(const config::Layout& layout, const std::string& id) {
  auto attachment =
      decodeText<Attachment>(isAttachmentId(id) ? readFile(recordOf(layout, id), 4096).value_or("") : "");
  if (!attachment || !pathExists(fileOf(layout, *attachment))) {
    return invalid("There is no attachment \"{}\". Store the file with attachment_upload first.",
                   ellipsize(id, 80));
  }
  return attachment;
}

void dropAttachments(const config::Layout& layout, const std::vector<Attachment>& attachments) {
  for (const Attachment& attachment : attachments) {
    removeAll(recordOf(layout, attachment.id));
    removeAll(layout.attachments() / attachment.id);
  }
}

Result<> releaseAttachments(const config::Layout& layout, const core::ThreadId& threadId,
                            const std::vector<std::string>& ids) {
  removeAll(attachmentsOf(layout, threadId));
  T3_LET(reader, store::Reader::open(layout.database()));
  T3_LET(unused, store::attachmentsUnused(reader, {ids.begin(), ids.end()}));
  for (const std::string& id : unused) {
    // The record goes last, since `t3 doctor` finds what is left by that.
    if (isAttachmentId(id)) {
      removeAll(layout.attachments() / id);
      removeAll(recordOf(layout, id));
    }
  }
  return {};
}

// A client may choose a thread's id, so it is no name for a folder.
Path attachmentsOf(const config::Layout& layout, const core::ThreadId& threadId) {
  return layout.attachments() / "threads" / toHex(sha256(threadId.value)).substr(0, 32);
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
