#include "attachments.hpp"

#include "table.hpp"

#include "t3/base/hash.hpp"
#include "t3/engine/attachments.hpp"

namespace t3::ops {
namespace {

Reply upload(Call& call) {
  const std::uint64_t quota = call.engine.settings()->limits.attachmentBytes;
  T3_CO_LET(stored, co_await call.engine.loop().offload(
                        engine::Pool::Chores, "attachments", [&]() -> Result<core::Attachment> {
                          const auto bytes = fromBase64(call.text("dataBase64"));
                          if (!bytes) {
                            return invalid("dataBase64 is not base64. Encode the file, without line breaks.");
                          }
                          T3_TRY(engine::checkAttachmentRoom(call.engine.layout(), bytes->size(), quota));
                          return engine::storeAttachment(call.engine.layout(), call.text("name"), *bytes);
                        }));
  co_return encode(stored);
}

} // namespace

schema::Property attachmentsArgument() {
  using namespace schema;
  return optional("attachments", array(object({required("id", text(256))})),
                  "Up to 8 results of attachment_upload.");
}

Task<Result<std::vector<core::Attachment>>> readAttachments(engine::Engine& engine, const Json& holder) {
  const Json& named = arrayAt(holder, "attachments");
  std::vector<core::Attachment> found;
  if (named.size() > engine::maxAttachments) {
    co_return invalid("A message can have {} attachments. Send the others with another.",
                      engine::maxAttachments);
  }
  for (const Json& entry : named) {
    T3_CO_LET(attachment, co_await engine.loop().offload(engine::Pool::Chores, {}, [&] {
      return engine::findAttachment(engine.layout(), textAt(entry, "id"));
    }));
    found.push_back(std::move(attachment));
  }
  co_return found;
}

Operations attachmentOperations() {
  using namespace schema;
  return {{"attachment_upload", "Stores an image or a file of up to 10 MiB, for messages to attach.",
           Right::Launch,
           [] { return object({required("name", text(1024)), required("dataBase64", anyText())}); }, upload}};
}

} // namespace t3::ops
