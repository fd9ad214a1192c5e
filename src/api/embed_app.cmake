# Usage: cmake -DFOLDER=<the built app> -DOUTPUT=<source file> -P embed_app.cmake
# Writes the definition of appFiles().

function(literal_of file variable)
  file(READ ${file} hex HEX)
  string(REGEX REPLACE "(..)" "\\\\x\\1" escaped "${hex}")
  set(${variable} "\"${escaped}\"sv" PARENT_SCOPE)
endfunction()

file(GLOB_RECURSE names RELATIVE ${FOLDER} ${FOLDER}/*)
foreach(name IN LISTS names)
  file(SIZE ${FOLDER}/${name} size)
  file(ARCHIVE_CREATE OUTPUT ${OUTPUT}.gz PATHS ${FOLDER}/${name} FORMAT raw COMPRESSION GZip COMPRESSION_LEVEL 9)
  literal_of(${OUTPUT}.gz gzipped)
  string(APPEND entries "    AppFile{\"/${name}\", ${size}, ${gzipped}},\n")
endforeach()

file(WRITE ${OUTPUT} "#include \"app_files.hpp\"

#include <array>

std::span<const t3::api::AppFile> t3::api::appFiles() {
  using namespace std::string_view_literals;
  static constexpr std::array files{\n${entries}  };
  return files;
}
")
