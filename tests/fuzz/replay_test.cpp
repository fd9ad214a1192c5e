#include "support/helpers.hpp"
#include "targets.hpp"

#include "t3/base/files.hpp"

namespace t3::fuzz {
namespace {

TEST_CASE("each kept input passes the target that its folder is named after") {
  int inputs = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(T3_TESTS_DIR "/fuzz/inputs")) {
    if (entry.is_regular_file()) {
      CAPTURE(entry.path());
      CHECK_NOTHROW(
          run(entry.path().parent_path().filename().native(), test::must(readFile(entry, 1U << 20U))));
      ++inputs;
    }
  }
  CHECK(inputs > 0);
}

} // namespace
} // namespace t3::fuzz
