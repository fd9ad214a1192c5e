#pragma once

// Each command declares its arguments to the parser, then has it run the work.

#include "../parser.hpp"

namespace t3::cli {

Result<ExitCode> serveCommand(Parser& parser);
Result<ExitCode> startCommand(Parser& parser);

Result<ExitCode> stopCommand(Parser& parser);
Result<ExitCode> restartCommand(Parser& parser);
Result<ExitCode> statusCommand(Parser& parser);

Result<ExitCode> demoCommand(Parser& parser);
Result<ExitCode> callCommand(Parser& parser);

Result<ExitCode> projectAddCommand(Parser& parser);
Result<ExitCode> projectListCommand(Parser& parser);
Result<ExitCode> projectRemoveCommand(Parser& parser);
Result<ExitCode> projectRenameCommand(Parser& parser);

Result<ExitCode> threadStartCommand(Parser& parser);
Result<ExitCode> threadSendCommand(Parser& parser);
Result<ExitCode> threadShowCommand(Parser& parser);
Result<ExitCode> threadListCommand(Parser& parser);
Result<ExitCode> threadWaitCommand(Parser& parser);
Result<ExitCode> threadWatchCommand(Parser& parser);
Result<ExitCode> threadStopCommand(Parser& parser);

} // namespace t3::cli
