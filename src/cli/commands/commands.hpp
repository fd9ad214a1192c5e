#pragma once

// Each command declares its arguments to the parser, then has it run the work.

#include "../parser.hpp"

namespace t3::cli {

inline constexpr const char* threadHelp = "Its id, or the start of it";

Result<ExitCode> serveCommand(Parser& parser);
Result<ExitCode> startCommand(Parser& parser);

Result<ExitCode> stopCommand(Parser& parser);
Result<ExitCode> restartCommand(Parser& parser);
Result<ExitCode> statusCommand(Parser& parser);

Result<ExitCode> demoCommand(Parser& parser);
Result<ExitCode> callCommand(Parser& parser);
Result<ExitCode> mcpCommand(Parser& parser);
Result<ExitCode> acpMcpCallCommand(Parser& parser);
Result<ExitCode> eventsCommand(Parser& parser);
Result<ExitCode> providerListCommand(Parser& parser);
Result<ExitCode> usageCommand(Parser& parser);

Result<ExitCode> inboxCommand(Parser& parser);
Result<ExitCode> approveCommand(Parser& parser);
Result<ExitCode> denyCommand(Parser& parser);
Result<ExitCode> answerCommand(Parser& parser);

Result<ExitCode> openCommand(Parser& parser);
Result<ExitCode> pairCommand(Parser& parser);
Result<ExitCode> authPairingCreateCommand(Parser& parser);
Result<ExitCode> authPairingListCommand(Parser& parser);
Result<ExitCode> authPairingRevokeCommand(Parser& parser);
Result<ExitCode> authSessionIssueCommand(Parser& parser);
Result<ExitCode> authSessionListCommand(Parser& parser);
Result<ExitCode> authSessionRevokeCommand(Parser& parser);

Result<ExitCode> projectAddCommand(Parser& parser);
Result<ExitCode> projectCloneCommand(Parser& parser);
Result<ExitCode> projectListCommand(Parser& parser);
Result<ExitCode> projectMoveCommand(Parser& parser);
Result<ExitCode> projectRemoveCommand(Parser& parser);
Result<ExitCode> projectRenameCommand(Parser& parser);

Result<ExitCode> threadStartCommand(Parser& parser);
Result<ExitCode> threadSendCommand(Parser& parser);
Result<ExitCode> threadShowCommand(Parser& parser);
Result<ExitCode> threadListCommand(Parser& parser);
Result<ExitCode> threadTreeCommand(Parser& parser);
Result<ExitCode> threadWaitCommand(Parser& parser);
Result<ExitCode> threadWatchCommand(Parser& parser);
Result<ExitCode> threadStopCommand(Parser& parser);
Result<ExitCode> threadForkCommand(Parser& parser);
Result<ExitCode> threadImportCommand(Parser& parser);
Result<ExitCode> threadSearchCommand(Parser& parser);
Result<ExitCode> threadExportCommand(Parser& parser);
Result<ExitCode> threadRenameCommand(Parser& parser);
Result<ExitCode> threadPinCommand(Parser& parser);
Result<ExitCode> threadUnpinCommand(Parser& parser);
Result<ExitCode> threadSnoozeCommand(Parser& parser);
Result<ExitCode> threadUnsnoozeCommand(Parser& parser);
Result<ExitCode> threadSettleCommand(Parser& parser);
Result<ExitCode> threadUnsettleCommand(Parser& parser);
Result<ExitCode> threadArchiveCommand(Parser& parser);
Result<ExitCode> threadUnarchiveCommand(Parser& parser);
Result<ExitCode> threadDeleteCommand(Parser& parser);
Result<ExitCode> threadDiffCommand(Parser& parser);
Result<ExitCode> threadRevertCommand(Parser& parser);
Result<ExitCode> threadCommitCommand(Parser& parser);
Result<ExitCode> threadPushCommand(Parser& parser);

Result<ExitCode> worktreeListCommand(Parser& parser);
Result<ExitCode> worktreeRemoveCommand(Parser& parser);
Result<ExitCode> worktreeRestoreCommand(Parser& parser);
Result<ExitCode> worktreePruneCommand(Parser& parser);
Result<ExitCode> worktreeHandoffCommand(Parser& parser);

Result<ExitCode> scheduleAddCommand(Parser& parser);
Result<ExitCode> scheduleListCommand(Parser& parser);
Result<ExitCode> scheduleShowCommand(Parser& parser);
Result<ExitCode> scheduleEditCommand(Parser& parser);
Result<ExitCode> schedulePauseCommand(Parser& parser);
Result<ExitCode> scheduleResumeCommand(Parser& parser);
Result<ExitCode> scheduleRunCommand(Parser& parser);
Result<ExitCode> scheduleRemoveCommand(Parser& parser);
Result<ExitCode> scheduleHistoryCommand(Parser& parser);

Result<ExitCode> hookAddCommand(Parser& parser);
Result<ExitCode> hookEditCommand(Parser& parser);
Result<ExitCode> hookDeliveriesCommand(Parser& parser);
Result<ExitCode> hookRedeliverCommand(Parser& parser);
Result<ExitCode> hookRotateCommand(Parser& parser);
Result<ExitCode> hookTestCommand(Parser& parser);

Result<ExitCode> prLinkCommand(Parser& parser);
Result<ExitCode> prUnlinkCommand(Parser& parser);
Result<ExitCode> prListCommand(Parser& parser);
Result<ExitCode> prWatchCommand(Parser& parser);
Result<ExitCode> prUnwatchCommand(Parser& parser);

Result<ExitCode> threadAllowCommand(Parser& parser);
Result<ExitCode> threadLimitCommand(Parser& parser);

Result<ExitCode> relayCommand(Parser& parser);

Result<ExitCode> serviceInstallCommand(Parser& parser);
Result<ExitCode> serviceStatusCommand(Parser& parser);
Result<ExitCode> serviceRestartCommand(Parser& parser);
Result<ExitCode> serviceUninstallCommand(Parser& parser);
Result<ExitCode> serviceProtectCommand(Parser& parser);
Result<ExitCode> serviceRunCommand(Parser& parser);
Result<ExitCode> policyShowCommand(Parser& parser);
Result<ExitCode> policyCheckCommand(Parser& parser);
Result<ExitCode> doctorCommand(Parser& parser);
Result<ExitCode> triageCommand(Parser& parser);
Result<ExitCode> backupCommand(Parser& parser);
Result<ExitCode> restoreCommand(Parser& parser);

// environment.cpp
Result<ExitCode> environmentLinkCommand(Parser& parser);
Result<ExitCode> environmentListCommand(Parser& parser);
Result<ExitCode> environmentUnlinkCommand(Parser& parser);

// thread_share.cpp
Result<ExitCode> threadShareCommand(Parser& parser);
Result<ExitCode> threadUnshareCommand(Parser& parser);

Result<ExitCode> completionsCommand(Parser& parser);
Result<ExitCode> manualCommand(Parser& parser);

} // namespace t3::cli
