#pragma once

#include "../part.hpp"

namespace t3::core {

/// What a turn must pass before its run counts as completed.
class Checks : public Part {
public:
  using Part::Part;
  void apply(ChangeInspected input);
  void apply(SetCheck command);
  Result<> apply(RunCheck command);

  /// Ends the run of a turn that has completed, or has it checked first.
  void judgeTurn();
  /// Takes the next step of the check: its approval, the inspection of the change, or its command.
  void drive();
  void inspect();
  void answer(const Response& response);
  void commandEnded(const std::optional<std::string>& problem, std::optional<std::int64_t> exitCode,
                    std::string_view output);
  void stop();
  void dropOwed() { owed_ = false; }
  void show(const std::optional<Verification>& verification);

private:
  void clearChange();
  void end(Verification verification);

  std::optional<Check>& check_ = own().control.check;
  bool& checking_ = own().control.checking;
  bool& owed_ = own().control.checkOwed;
  std::optional<CheckProgress>& progress_ = own().control.checkProgress;
  std::vector<std::string>& approved_ = own().control.approvedFiles;
  std::optional<CheckEditCounts>& edits_ = own().thread.checkEdits;
  std::optional<Verdict>& verdict_ = own().thread.checkVerdict;
};

} // namespace t3::core
