#pragma once

#include "t3/contract/changes.hpp"
#include "t3/workflows/context.hpp"

namespace t3::workflows {

Reply<ThreadCommit> commitThread(Context& context, const ThreadCommit::Args& args);
Reply<ThreadPush> pushThread(Context& context, const ThreadPush::Args& args);

} // namespace t3::workflows
