#pragma once

#include "schema.hpp"

#include "t3/engine/engine.hpp"

namespace t3::ops {

schema::Property attachmentsArgument();

/// The stored files that `holder.attachments` names by id.
Task<Result<std::vector<core::Attachment>>> readAttachments(engine::Engine& engine, const Json& holder);

} // namespace t3::ops
