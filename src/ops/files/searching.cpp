// Finding files by their names and by their lines.

#include "../file_search.hpp"
#include "checkout_files.hpp"

#include "t3/base/text.hpp"
#include "t3/git/ignored.hpp"
#include "t3/ops/assets.hpp"

#define PCRE2_CODE_UNIT_WIDTH 8
#include <pcre2.h>

#include <set>

namespace t3::ops {
namespace {

using contract::FileFilter;
using contract::FileGrep;

constexpr auto longestGrep = std::chrono::seconds(10);
constexpr std::size_t maxGrepQueryBytes = 1024;
constexpr std::size_t maxShownLineBytes = 500;
constexpr std::size_t bytesBeforeMatch = 100;
constexpr std::size_t maxRangesInLine = 20;
constexpr std::uint32_t maxMatchHeapKiB = 16U << 10U;

std::string pcreMessage(int code) {
  std::array<PCRE2_UCHAR, 256> text{};
  pcre2_get_error_message(code, text.data(), text.size());
  return reinterpret_cast<const char*>(text.data());
}

/// One search's pattern, which gives up when its time is over.
class LineMatcher {
public:
  LineMatcher() {
    pcre2_set_heap_limit(context_.get(), maxMatchHeapKiB);
    pcre2_set_callout(context_.get(), onStep, this);
  }
  LineMatcher(const LineMatcher&) = delete;

  [[nodiscard]] bool isLate() const { return std::chrono::steady_clock::now() > deadline_; }

  Result<> compile(const FileGrep::Args& args) {
    if (args.query.empty() || args.query.size() > maxGrepQueryBytes || args.query.contains('\n')) {
      return invalid("The query is empty, too long or several lines. Give one line of up to {} bytes.",
                     maxGrepQueryBytes);
    }
    const std::string body =
        args.useRegex ? args.query : "\\Q" + replaced(args.query, "\\E", R"(\E\\E\Q)") + "\\E";
    // It is compiled alone first, so that a fault is told of the user's own text.
    T3_TRY(compile(body, args));
    return args.wholeWord ? compile(R"((?<!\w)(?:)" + body + R"()(?!\w))", args) : Result<>();
  }

  /// Nothing if the line has no match, or the time is over. The line is valid UTF-8.
  Result<std::optional<contract::LineMatch>> match(std::string_view line) {
    std::optional<contract::LineMatch> found;
    std::string_view shown;
    std::size_t shownFrom = 0;
    for (std::size_t from = 0;
         !found || (from < shownFrom + shown.size() && found->matchRanges.size() < maxRangesInLine);) {
      const int code =
          pcre2_match(code_.get(), reinterpret_cast<PCRE2_SPTR>(line.data()), line.size(), from,
                      PCRE2_NO_UTF_CHECK | (found ? PCRE2_NOTEMPTY : 0), data_.get(), context_.get());
      if (code == PCRE2_ERROR_NOMATCH || code == PCRE2_ERROR_CALLOUT) {
        break;
      }
      if (code < 0) {
        return invalid("The pattern is too costly: {}. Make it simpler.", pcreMessage(code));
      }
      const PCRE2_SIZE* range = pcre2_get_ovector_pointer(data_.get());
      if (!found) {
        const bool isLong = line.size() > maxShownLineBytes;
        shownFrom = isLong ? range[0] - lastBytes(line.substr(0, range[0]), bytesBeforeMatch).size() : 0;
        shown = firstBytes(line.substr(shownFrom), maxShownLineBytes);
        found.emplace().lineContent = shown;
      }
      const auto units = [&](std::size_t offset) {
        return static_cast<contract::Int>(
            countUtf16Units(shown.substr(0, offset - std::min(offset, shownFrom))));
      };
      if (units(range[0]) < units(range[1])) {
        found->matchRanges.push_back({units(range[0]), units(range[1])});
      }
      if (range[1] <= from && from > 0) {
        break;
      }
      from = range[1];
    }
    return found;
  }

private:
  Result<> compile(const std::string& pattern, const FileGrep::Args& args) {
    // PCRE2's own limit on steps starts again at each place in a line, so the clock is read between steps.
    const std::uint32_t options = PCRE2_UTF | PCRE2_UCP | PCRE2_NEVER_BACKSLASH_C |
                                  (args.caseSensitive ? 0 : PCRE2_CASELESS) |
                                  (args.useRegex ? PCRE2_AUTO_CALLOUT : 0);
    int problem = 0;
    PCRE2_SIZE offset = 0;
    code_.reset(pcre2_compile(reinterpret_cast<PCRE2_SPTR>(pattern.data()), pattern.size(), options, &problem,
                              &offset, nullptr));
    return code_ ? Result<>()
                 : invalid("The pattern is not valid: {}, at byte {}. Correct it, or search for plain text.",
                           pcreMessage(problem), offset);
  }

  static int onStep(pcre2_callout_block* /*step*/, void* self) {
    auto& matcher = *static_cast<LineMatcher*>(self);
    return ++matcher.steps_ % 128 == 0 && matcher.isLate() ? PCRE2_ERROR_CALLOUT : 0;
  }

  template <class T>
  using Owned = std::unique_ptr<T, void (*)(T*)>;

  Owned<pcre2_code> code_{nullptr, pcre2_code_free};
  Owned<pcre2_match_data> data_{pcre2_match_data_create(1, nullptr), pcre2_match_data_free};
  Owned<pcre2_match_context> context_{pcre2_match_context_create(nullptr), pcre2_match_context_free};
  std::chrono::steady_clock::time_point deadline_ = std::chrono::steady_clock::now() + longestGrep;
  std::uint64_t steps_ = 0;
};

Result<> grepText(LineMatcher& matcher, const std::string& path, std::string_view text, std::size_t limit,
                  FileGrep::Result& result) {
  text.remove_prefix(text.starts_with("\xEF\xBB\xBF") ? 3 : 0);
  for (contract::Int number = 0; std::string_view line : linesIn(text)) {
    line.remove_suffix(line.ends_with('\r') ? 1 : 0);
    ++number;
    T3_LET(found, matcher.match(line));
    result.truncated = (found && result.matches.size() == limit) || (number % 256 == 0 && matcher.isLate());
    if (result.truncated) {
      break;
    }
    if (found) {
      found->path = path;
      found->lineNumber = number;
      result.matches.push_back(std::move(*found));
    }
  }
  return {};
}

} // namespace

Result<contract::FileEntries> CheckoutFiles::find(const contract::FileFind::Args& args) const {
  const FileFilter only = args.only;
  T3_LET(paths, only != FileFilter::Ignored ? filesToSearch(top_, isInRepository_)
                : isInRepository_           ? git::listIgnored(top_)
                                            : std::vector<std::string>());
  std::set<std::string> folders;
  if (only == FileFilter::All || only == FileFilter::Directory) {
    for (const std::string& path : paths) {
      std::size_t end = path.rfind('/');
      while (end != std::string::npos && end > 0 && folders.insert(path.substr(0, end)).second) {
        end = path.rfind('/', end - 1);
      }
    }
  }
  std::erase_if(paths, [&](const std::string& path) {
    return path.ends_with('/') || only == FileFilter::Directory ||
           (only == FileFilter::Image && !mediaTypeOf(path).starts_with("image/"));
  });
  paths.insert(paths.end(), folders.begin(), folders.end());

  contract::FileEntries found;
  for (const std::string& path : bestMatches(paths, args.query, paths.size())) {
    auto each = entry(path);
    if (!each || (only != FileFilter::All && only != FileFilter::Directory &&
                  each->kind != contract::FileKind::File)) {
      continue;
    }
    if (std::ssize(found.entries) == args.limit) {
      found.truncated = true;
      break;
    }
    found.entries.push_back(std::move(*each));
  }
  return found;
}

Result<FileGrep::Result> CheckoutFiles::grep(const FileGrep::Args& args) const {
  LineMatcher matcher;
  T3_TRY(matcher.compile(args));
  T3_LET(paths, filesToSearch(top_, isInRepository_));
  std::ranges::sort(paths);
  FileGrep::Result result;
  std::vector<std::string> large;
  for (auto path = paths.begin(); path != paths.end() && !result.truncated && !matcher.isLate(); ++path) {
    const auto file = isClosed(top_ / *path) ? invalid("It is closed.") : openRealFile(top_ / *path);
    if (!file) {
      continue;
    }
    const bool isLarge = file->size() > maxTextBytes;
    const std::string bytes = file->read(isLarge ? 8192 : maxTextBytes).value_or("");
    if (isLarge && !bytes.contains('\0')) {
      large.push_back(cleanUtf8(*path));
    } else if (!bytes.contains('\0')) {
      T3_TRY(grepText(matcher, cleanUtf8(*path), cleanUtf8(bytes), static_cast<std::size_t>(args.limit),
                      result));
    }
  }
  if (matcher.isLate()) {
    result.truncated = true;
    result.warnings.emplace_back("The search was ended after 10 seconds, so there may be more.");
  }
  if (!large.empty()) {
    result.warnings.push_back(
        fmt::format("These are larger than 2 MiB, and were not searched: {}.", listOfNames(large)));
  }
  return result;
}

} // namespace t3::ops
