#include "forge.hpp"

#include "t3/base/codec.hpp"
#include "t3/base/hash.hpp"
#include "t3/base/ranges.hpp"
#include "t3/base/text.hpp"

#include <algorithm>

namespace t3::remote {

std::optional<Time> timeOf(const Json& text) {
  return decode<std::optional<Time>>(text).value_or(std::nullopt);
}

bool isForbidden(const Result<Json>& reply) {
  return !reply && reply.error().code == ErrorCode::PullRequestNotFound;
}

Result<Json> emptyIfForbidden(Result<Json> reply) {
  return isForbidden(reply) ? Json::array() : std::move(reply);
}

Result<core::PullRequestReading> readingOf(const Json& digest, const std::string& host) {
  auto facts = decode<core::PullRequestFacts>(digest);
  if (!facts) {
    return fail(ErrorCode::Unavailable, "What {} sent is no pull request. Check its apiUrl in settings.json.",
                host);
  }
  facts->title = ellipsize(oneLine(facts->title), 200);
  facts->headBranch = ellipsize(facts->headBranch, 255);
  facts->baseBranch = ellipsize(facts->baseBranch, 255);
  // It is given to git. While a pull request is open, GitHub names a trial merge here.
  const std::string merged = facts->mergeCommit.value_or("");
  if (facts->state != core::PullRequestState::Merged || merged.empty() || merged.size() > 64 ||
      merged.find_first_not_of("0123456789abcdef") != std::string::npos) {
    facts->mergeCommit.reset();
  }
  return core::PullRequestReading{*facts, ellipsize(textAt(digest, "headCommit"), 64),
                                  flagAt(digest, "conflicting"), flagAt(digest, "needsRebase"),
                                  timeOf(member(digest, "endedAt"))};
}

Json remarkDigest(const RemarkSource& remark) {
  const std::string text =
      remark.heading.empty() ? remark.body : fmt::format("[{}] {}", remark.heading, remark.body);
  // Only the start of the text is kept, so the id shows an edit further on. The line is no part of the text,
  // since a push moves it.
  return {{"id", dumpJson(remark.id) + toHex(sha256(remark.body).substr(0, 8))},
          {"author", remark.author},
          {"text", ellipsize(oneLine(text), 2000)},
          {"url", remark.line > 0 ? fmt::format("line {}, {}", *remark.line, remark.url) : remark.url},
          {"changedAt", remark.changedAt}};
}

void addOthersRemarks(const Json& digests, const Json& self, std::string_view kind,
                      std::vector<core::Remark>& remarks) {
  for (const Json& entry : digests) {
    if (member(entry, "author") != self && entry.contains("text")) {
      remarks.push_back({std::string(kind) + textAt(entry, "id"), textAt(entry, "author"),
                         textAt(entry, "text"), textAt(entry, "url"),
                         timeOf(member(entry, "changedAt")).value_or(Time()), flagAt(entry, "byMember")});
    }
  }
}

Result<> markMembers(Rest& rest, const Access& access, const std::string& path, Rest::Digest logins,
                     std::vector<core::Remark>& remarks) {
  if (remarks.empty()) {
    return {};
  }
  T3_LET(members, emptyIfForbidden(rest.get(access, path, logins)));
  for (core::Remark& remark : remarks) {
    remark.byMember = std::count(members.begin(), members.end(), Json(remark.author)) > 0;
  }
  return {};
}

Json issueDigest(const Issue& issue, const std::vector<std::string>& labels) {
  return {{"number", issue.number},
          {"title", ellipsize(oneLine(issue.title), 500)},
          {"body", ellipsize(issue.body, 65'536)},
          {"url", ellipsize(oneLine(issue.url), 2048)},
          {"labels", mapped(labels, foldCase)}};
}

Result<std::vector<Issue>> readIssues(Rest& rest, const Access& access, const std::string& path,
                                      Rest::Digest digest, const std::string& label) {
  const auto entries = rest.getOnce(access, fmt::format("{}&labels={}", path, percentEncode(label)), digest);
  if (isForbidden(entries)) {
    return invalid("{} has no such repository, or the token may not read its issues. Check both.",
                   access.host);
  }
  T3_TRY(entries);
  // By number, since one that is opened meanwhile shifts the pages.
  std::map<std::int64_t, Issue> found;
  for (const Json& entry : *entries) {
    const Json& labels = arrayAt(entry, "labels");
    const auto isThere = [&](std::string_view name) {
      return std::count(labels.begin(), labels.end(), Json(foldCase(trim(name)))) > 0;
    };
    if (const auto number = integerAt(entry, "number");
        number > 0 && std::ranges::all_of(split(label, ','), isThere)) {
      found[*number] = {*number, textAt(entry, "title"), textAt(entry, "body"), textAt(entry, "url")};
    }
  }
  return mapped(found, [](const auto& each) { return each.second; });
}

Result<std::int64_t> numberOfOpened(const Access& access, const Answer& answer, std::string_view key) {
  if (const auto number = integerAt(answer.body, key); answer.status == 201 && number > 0) {
    return *number;
  }
  return invalid("{} did not open the pull request: {}. Check the branches, and that its token may write.",
                 access.host, answer.complaint());
}

std::unexpected<Error> mergeRefusal(const Access& access, const Answer& answer, bool mayPass) {
  return fail(mayPass ? ErrorCode::Unavailable : ErrorCode::InvalidRequest, "{} did not merge it: {}. {}",
              access.host, answer.complaint(),
              mayPass ? "Try again later." : "Its page there says what it needs.");
}

std::pair<std::string, std::string> subjectAndBody(std::string_view message) {
  message = trim(message);
  const std::size_t end = std::min(message.find('\n'), message.size());
  return {std::string(trim(message.substr(0, end))), std::string(trim(message.substr(end)))};
}

Json hookEvent(std::string_view body) {
  const Pairs form = body.starts_with("payload=") ? parseForm(body) : Pairs();
  return parseJson(valueOf(form, "payload").value_or(body)).value_or(Json());
}

bool runsOneOf(std::string_view command, std::initializer_list<std::string_view> starts,
               std::int64_t number) {
  std::size_t start = std::string_view::npos;
  for (const std::string_view words : starts) {
    start = std::min(start, command.find(words));
  }
  if (start == std::string_view::npos || command.contains("--auto")) {
    return false;
  }
  const std::string words = oneLine(command.substr(start, command.find_first_of(";&|", start) - start));
  return std::ranges::none_of(split(words, ' '), [&](std::string_view word) {
    const std::string_view last = word.substr(word.find_last_of("/#!") + 1);
    return !last.empty() && last.find_first_not_of("0123456789") == std::string_view::npos &&
           last != std::to_string(number);
  });
}

} // namespace t3::remote
