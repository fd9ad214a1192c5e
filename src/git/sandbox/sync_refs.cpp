// A sandbox moves only its own branches. Its commits on any other go to a spare branch, so none is lost.

#include "../names.hpp"
#include "private_folder.hpp"

#include "t3/base/hash.hpp"
#include "t3/base/text.hpp"

#include <algorithm>
#include <set>

namespace t3::git {
namespace {

constexpr std::size_t maxLogBytes = 256U << 20U;
constexpr std::size_t maxReplayedSteps = 20;
constexpr std::size_t maxChangedBranches = 200;
constexpr std::size_t maxStashes = 100;

/// An entry of a reflog.
struct LogStep {
  std::string id;
  std::string subject;
  /// Where its line ends in the file.
  std::size_t end = 0;
};

std::vector<LogStep> stepsIn(std::string_view log, std::size_t from) {
  std::vector<LogStep> steps;
  for (std::size_t end = 0; (end = log.find('\n', from)) != std::string_view::npos; from = end + 1) {
    const std::string_view line = log.substr(from, end - from);
    if (const auto words = split(line, ' ');
        words.size() > 2 && isObjectId(words[1]) && line.contains('\t')) {
      const std::string subject = oneLine(cleanUtf8(line.substr(line.find('\t') + 1, 200)));
      steps.push_back({std::string(words[1]), trim(subject).empty() ? "sandbox" : subject, end + 1});
    }
  }
  return steps;
}

/// "commit", "commit (merge)", "rebase" and so on.
std::string actionOf(const LogStep& step) {
  return step.subject.substr(0, step.subject.find(step.subject.starts_with("commit") ? ':' : ' '));
}

std::string branchName(const std::string& ref) {
  return shown(ref.substr(branchPrefix.size()));
}

class RefSync {
public:
  RefSync(const PrivateFolder& folder, SyncState& state) : folder_(folder), git_(folder.git), state_(state) {}

  Result<> run() {
    // Git writes a log's entry before it moves the ref.
    const std::string log = folder_.inside.read("logs/HEAD", maxLogBytes).value_or("");
    inside_ = folder_.privateRefs();
    T3_LET(real, folder_.realRefs());
    real_ = std::move(real);
    if (real_.at("HEAD") != entryIn(state_.refs, "HEAD")) {
      state_.givenBranch = after(symbolicPrefix, real_.at("HEAD")).value_or(state_.givenBranch);
      dropPrivateOperations();
    }
    std::erase_if(state_.madeBranches, [&](const auto& made) {
      return entryIn(real_, made.first) != entryIn(state_.refs, made.first);
    });
    // A folder with no HEAD has been wrecked, and says nothing of what is wanted.
    if (inside_.contains("HEAD")) {
      readSteps(log);
      noteTags();
      T3_TRY(takeIn());
    }
    return giveOut();
  }

private:
  [[nodiscard]] bool isOwn(const std::string& ref) const {
    return ref == state_.givenBranch || state_.madeBranches.contains(ref);
  }

  void dropPrivateOperations() const {
    for (const char* name : operationFiles) {
      if (!state_.operations.contains(name)) {
        folder_.inside.remove(name);
      }
    }
  }

  /// The real log gets the last step of each action, by which a turn's own work is told from a merge's.
  void readSteps(const std::string& log) {
    std::vector<LogStep> all = stepsIn(log, std::min(state_.logBytes, log.size()));
    while (!all.empty() && all.back().id != headIn(inside_)) {
      all.pop_back();
    }
    state_.logBytes = all.empty() ? std::min(state_.logBytes, log.size()) : all.back().end;
    for (std::size_t at = all.size(); at-- > 0 && steps_.size() < maxReplayedSteps;) {
      if (steps_.empty() || actionOf(all[at]) != actionOf(steps_.front())) {
        steps_.insert(steps_.begin(), all[at]);
      }
    }
  }

  Result<> takeIn() {
    Names changed;
    Names wanted;
    for (const auto& [ref, id] : inside_) {
      if (ref.starts_with(branchPrefix) && isObjectId(id) && id != entryIn(state_.refs, ref) &&
          id != entryIn(real_, ref)) {
        changed.push_back(ref);
        wanted.push_back(id);
      }
    }
    if (changed.size() > maxChangedBranches) {
      return invalid("It has changed over {} branches at once.", maxChangedBranches);
    }
    const bool movesHead = inside_.at("HEAD") != entryIn(state_.refs, "HEAD");
    if (changed.empty() && !movesHead) {
      T3_TRY(takeDeletions());
      return takeStashes();
    }
    wanted.push_back(headIn(inside_));
    std::ranges::transform(steps_, std::back_inserter(wanted), &LogStep::id);
    T3_TRY(takeInObjects(folder_, state_, wanted));
    T3_TRY(findCheckedOut());
    T3_TRY(takeBranches(changed, movesHead));
    T3_TRY(takeDeletions());
    T3_TRY(takeStashes());
    followFetches();
    return {};
  }

  /// A tag may start a release, so none comes out.
  void noteTags() {
    const std::string fetched = folder_.inside.read("FETCH_HEAD", maxLogBytes).value_or("");
    for (const auto& [ref, id] : inside_) {
      const auto tag = after("refs/tags/", ref);
      if (tag && id != entryIn(state_.refs, ref) && id != entryIn(real_, ref) && !fetched.contains(id) &&
          std::exchange(state_.told[*tag], id) != id) {
        folder_.note(fmt::format(
            "The tag {} exists only in the sandbox. If you want it, make it with git tag.", shown(*tag)));
      }
    }
  }

  Result<> findCheckedOut() {
    T3_LET(lines, git_.text({"for-each-ref", "--format=%(refname) %(worktreepath)", branchPrefix}));
    for (const std::string& line : splitLines(lines)) {
      const std::string ref = line.substr(0, line.find(' '));
      if (line.size() > ref.size() + 1 && symbolicPrefix + ref != real_.at("HEAD")) {
        checkedOutElsewhere_.insert(ref);
      }
    }
    return {};
  }

  /// A new branch must not make a name of the user's mean something else.
  [[nodiscard]] bool mayMove(const std::string& ref) const {
    if (entryIn(real_, ref) != entryIn(state_.refs, ref) || checkedOutElsewhere_.contains(ref)) {
      return false;
    }
    const std::string name = ref.substr(branchPrefix.size());
    return real_.contains(ref)
               ? isOwn(ref)
               : !real_.contains("refs/remotes/" + name) && !real_.contains("refs/tags/" + name) &&
                     !real_.contains("refs/remotes/" + name + "/HEAD") && name != "HEAD" &&
                     !name.starts_with("refs/") && !name.starts_with('-');
  }

  bool move(const std::string& ref, const std::string& id, const std::string& subject) {
    const auto update = [&] {
      return git_.run({"update-ref", "--no-deref", "-m", subject, ref, id, entryIn(real_, ref)});
    };
    if (!patiently(update)) {
      return false;
    }
    if (!real_.contains(ref) && ref != state_.givenBranch) {
      state_.madeBranches.emplace(ref, "");
    }
    real_[ref] = id;
    return true;
  }

  Result<> takeBranches(const Names& changed, bool movesHead) {
    std::string current = after(symbolicPrefix, inside_.at("HEAD")).value_or("");
    const bool isHeadFree = real_.at("HEAD") == entryIn(state_.refs, "HEAD");
    const bool isForeign = std::ranges::count(changed, current) > 0 && !isOwn(current) && !mayMove(current);
    const bool setsHead = isHeadFree && (movesHead || isForeign);
    for (const LogStep& step : setsHead ? steps_ : std::vector<LogStep>()) {
      T3_TRY(patiently(
          [&] { return git_.run({"update-ref", "--no-deref", "-m", step.subject, "HEAD", step.id}); }));
    }
    Names refused;
    for (const std::string& ref : changed) {
      std::vector<LogStep> steps = ref == current && !setsHead ? steps_ : std::vector<LogStep>();
      if (steps.empty()) {
        steps.push_back({inside_.at(ref), "sandbox"});
      }
      if (!mayMove(ref) || !std::ranges::all_of(steps, [&](const LogStep& step) {
            return move(ref, step.id, step.subject);
          })) {
        refused.push_back(ref);
      }
    }
    for (const std::string& ref : refused) {
      T3_LET(spare, divert(ref, setsHead && ref == current));
      current = ref == current ? spare : current;
    }
    return setsHead ? setHead(current) : Result<>();
  }

  /// Gives the branch that has the commit now, if one had to be made.
  Result<std::string> divert(const std::string& ref, bool isCurrent) {
    const std::string& id = inside_.at(ref);
    const std::string cause = fmt::format("The branch {} did not move, since {}.", branchName(ref),
                                          isOwn(ref) ? "it was changed outside the sandbox meanwhile"
                                                     : "a sandbox may move only its own branches");
    T3_LET(holder, git_.text({"for-each-ref", "--count=1", "--contains", id, branchPrefix}));
    if (!holder.empty() && !isCurrent) {
      folder_.note(cause);
      return "";
    }
    for (int number = 1; number <= 100; ++number) {
      std::string name = ref.substr(branchPrefix.size());
      std::ranges::replace(name, '/', '-');
      std::string spare =
          fmt::format("{}sandbox-{}{}", branchPrefix, name, number == 1 ? "" : fmt::format("-{}", number));
      if (!real_.contains(spare) && move(spare, id, "sandbox")) {
        folder_.note(fmt::format("{} The agent's commits are on {}.", cause, branchName(spare)));
        return spare;
      }
    }
    return invalid("{} No other branch could be made for its commits.", cause);
  }

  Result<> setHead(const std::string& branch) {
    const std::string id = headIn(inside_);
    const bool attaches = branch.starts_with(branchPrefix) && !checkedOutElsewhere_.contains(branch) &&
                          !entryIn(real_, branch).starts_with(symbolicPrefix) &&
                          (entryIn(real_, branch) == id || isOwn(branch));
    if (!attaches && id.empty()) {
      return {};
    }
    T3_TRY(patiently([&] {
      return git_.run(attaches ? Names{"symbolic-ref", "HEAD", branch}
                               : Names{"update-ref", "--no-deref", "HEAD", id});
    }));
    real_["HEAD"] = attaches ? symbolicPrefix + branch : id;
    return {};
  }

  /// The branch that a worktree was made with goes only if it was renamed.
  Result<> takeDeletions() {
    for (const auto& [ref, id] : state_.refs) {
      if (!isOwn(ref) || inside_.contains(ref) || entryIn(real_, ref) != id ||
          real_.at("HEAD") == symbolicPrefix + ref) {
        continue;
      }
      const bool isRenamed = folder_.own != folder_.shared && real_.at("HEAD").starts_with(symbolicPrefix) &&
                             git_.isAncestor(id, "HEAD").value_or(false);
      // Git refuses a branch that is checked out.
      if ((state_.madeBranches.contains(ref) || isRenamed) &&
          git_.run({"branch", "--quiet", "-D", "--", ref.substr(branchPrefix.size())})) {
        real_.erase(ref);
        state_.madeBranches.erase(ref);
      }
    }
    return {};
  }

  /// The stash is private, but what is in it must outlive the checkout.
  Result<> takeStashes() {
    std::map<std::string, std::string> stashes;
    Names added;
    std::string commands;
    for (const LogStep& step : stepsIn(folder_.inside.read("logs/refs/stash", maxLogBytes).value_or(""), 0)) {
      if (stashes.size() < maxStashes && stashes.emplace(step.id, entryIn(state_.stashes, step.id)).second &&
          !state_.stashes.contains(step.id)) {
        added.push_back(step.id);
        commands += fmt::format("update refs/t3/stash/{0} {0}\n", step.id);
      }
    }
    for (const auto& [id, told] : state_.stashes) {
      commands += stashes.contains(id) ? "" : fmt::format("delete refs/t3/stash/{}\n", id);
    }
    T3_TRY(takeInObjects(folder_, state_, added));
    T3_TRY(commands.empty() ? Result<>()
                            : patiently([&] { return git_.run({"update-ref", "--stdin"}, commands); }));
    state_.stashes = std::move(stashes);
    return {};
  }

  /// What the sandbox fetched cannot be believed, so the real repository asks the remote itself. Otherwise
  /// the commits that a rebase took in would count as the thread's change.
  void followFetches() {
    std::set<std::string> remotes;
    std::string differing;
    for (const auto& [ref, id] : inside_) {
      if (ref.starts_with("refs/remotes/") && real_.contains(ref) && id != real_.at(ref) &&
          id != entryIn(state_.refs, ref)) {
        remotes.emplace(split(ref, '/').at(2));
        differing += id;
      }
    }
    const std::string digest = toHex(sha256(differing));
    if (remotes.empty() || std::exchange(state_.fetched, digest) == digest) {
      return;
    }
    Runner git = git_;
    git.timeout = std::chrono::seconds(20);
    for (const std::string& remote : remotes) {
      // A name that is no remote's would be taken for a path.
      if (git.lookUp({"config", "remote." + remote + ".url"}).value_or(std::nullopt)) {
        std::ignore = git.run({"fetch", "--quiet", "--no-tags", "--no-recurse-submodules", "--no-auto-gc",
                               "--no-write-fetch-head", "--", remote});
      }
    }
  }

  /// Branches and HEAD become the real ones. Other refs are the sandbox's until the real ones change.
  Result<> giveOut() {
    std::set<std::string> stale;
    for (const RefTable* refs : {&real_, &inside_, &state_.refs}) {
      for (const auto& [ref, unused] : *refs) {
        const bool isShared = ref == "HEAD" || ref.starts_with(branchPrefix);
        if (entryIn(real_, ref) != entryIn(inside_, ref) &&
            (isShared || entryIn(real_, ref) != entryIn(state_.refs, ref))) {
          stale.insert(ref);
        }
      }
    }
    T3_LET(missed, stale.empty() ? stale : writeInside(stale));
    state_.refs = real_;
    // What the sandbox does to these next is done to their old values.
    for (const std::string& ref : missed) {
      state_.refs.erase(ref);
      if (inside_.contains(ref)) {
        state_.refs.insert(*inside_.find(ref));
      }
    }
    return {};
  }

  /// Gives those that git in the sandbox is changing, or has changed since they were read.
  Result<std::set<std::string>> writeInside(const std::set<std::string>& stale) const {
    const process::UntrustedFolder& inside = folder_.inside;
    if (!inside.lock("packed-refs")) {
      return stale;
    }
    Names locked;
    std::ranges::copy_if(stale, std::back_inserter(locked),
                         [&](const std::string& ref) { return inside.lock(ref); });
    RefTable refs = folder_.privateRefs();
    std::set<std::string> missed = stale;
    Names written;
    for (const std::string& ref : locked) {
      if (entryIn(refs, ref) == entryIn(inside_, ref)) {
        refs[ref] = entryIn(real_, ref);
        missed.erase(ref);
        written.push_back(ref);
      }
    }
    Result<> outcome = inside.write("packed-refs", packRefs(refs));
    for (const std::string& ref : written) {
      if (ref == "HEAD" || refs.at(ref).starts_with(symbolicPrefix)) {
        outcome = outcome ? inside.write(ref, refs.at(ref) + "\n") : outcome;
      } else if (outcome && inside.open(ref)) {
        inside.remove(ref);
      }
    }
    locked.emplace_back("packed-refs");
    for (const std::string& ref : locked) {
      inside.remove(ref + ".lock");
    }
    T3_TRY(outcome);
    return missed;
  }

  const PrivateFolder& folder_;
  const Runner& git_;
  SyncState& state_;
  RefTable inside_;
  RefTable real_;
  std::vector<LogStep> steps_;
  std::set<std::string> checkedOutElsewhere_;
};

} // namespace

Result<> syncRefs(const PrivateFolder& folder, SyncState& state) {
  return RefSync(folder, state).run();
}

} // namespace t3::git
