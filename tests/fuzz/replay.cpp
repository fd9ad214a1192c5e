#include "targets.hpp"

#include "t3/base/files.hpp"

/// Runs every file under the given folder through the target that its own folder is named after.
int main(int /*count*/, char** arguments) try {
  int inputs = 0;
  for (const auto& entry : std::filesystem::recursive_directory_iterator(arguments[1])) {
    if (entry.is_regular_file()) {
      std::puts(entry.path().c_str());
      t3::fuzz::run(entry.path().parent_path().filename().native(), t3::readFile(entry, 1U << 20U).value());
      ++inputs;
    }
  }
  return inputs > 0 ? 0 : 1;
} catch (const std::exception& error) {
  std::puts(error.what());
  return 1;
}
