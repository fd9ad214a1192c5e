#include "support/helpers.hpp"

#include "t3/base/random.hpp"

namespace t3::test {

namespace fs = std::filesystem;

TempDir::TempDir() : path_(fs::canonical(fs::temp_directory_path()) / ("t3-test-" + randomUuid())) {
  fs::create_directory(path_);
}

TempDir::~TempDir() {
  std::error_code ignored;
  fs::remove_all(path_, ignored);
}

} // namespace t3::test
