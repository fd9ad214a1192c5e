# What keeps the build short: a cache, precompiled headers, and compiling several files as one.

find_program(CCACHE ccache)
if(CCACHE)
  set(CMAKE_CXX_COMPILER_LAUNCHER env CCACHE_SLOPPINESS=pch_defines,time_macros,include_file_mtime,include_file_ctime
      CCACHE_PCH_EXTSUM=1 ${CCACHE})
endif()

# Only clang can use one precompiled header at several levels of optimisation. It must be told not to compare the
# options, and the build system sees to it that the header is current.
if(CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  add_compile_options("SHELL:-Xclang -fno-pch-timestamp" "SHELL:-Xclang -fno-validate-pch")
  # Exceptions need no tables for the instructions between calls.
  set(T3_COLD_OPTIONS $<$<CONFIG:Release>:-Oz> $<$<CONFIG:Release>:-fno-asynchronous-unwind-tables>)
else()
  set(CMAKE_DISABLE_PRECOMPILE_HEADERS ON)
endif()

# Precompiles `header` with the flags of the library `flags`.
function(t3_precompile name header flags)
  set(target t3_precompiled_${name})
  file(CONFIGURE OUTPUT ${target}.cpp CONTENT "")
  add_library(${target} OBJECT EXCLUDE_FROM_ALL ${CMAKE_CURRENT_BINARY_DIR}/${target}.cpp)
  target_link_libraries(${target} PRIVATE ${flags})
  target_precompile_headers(${target} PRIVATE ${header})
  # ccache would take two that differ only in a macro for the same.
  set_target_properties(${target} PROPERTIES CXX_COMPILER_LAUNCHER "")
  # It hashes this in place of the precompiled bytes, which are large and may vary. It still reads the headers.
  file(CONFIGURE OUTPUT CMakeFiles/${target}.dir/cmake_pch.hxx.pch.sum CONTENT ${name})
endfunction()

function(t3_use_precompiled target name)
  target_precompile_headers(${target} REUSE_FROM t3_precompiled_${name})
endfunction()

# Sets `result` to generated files that each include about `kilobytes` of the sources that follow. The files of a
# batch share the templates that they instantiate, which are most of the compiler's work.
function(t3_batches result name kilobytes)
  set(batches "")
  set(sources ${ARGN})
  while(sources)
    set(content "")
    math(EXPR room "${kilobytes} * 1000")
    while(sources AND room GREATER 0)
      list(POP_FRONT sources source)
      file(SIZE ${CMAKE_CURRENT_SOURCE_DIR}/${source} bytes)
      math(EXPR room "${room} - ${bytes}")
      string(APPEND content "#include \"${CMAKE_CURRENT_SOURCE_DIR}/${source}\"\n")
    endwhile()
    list(LENGTH batches number)
    set(batch ${CMAKE_CURRENT_BINARY_DIR}/batches/${name}_${number}.cpp)
    file(CONFIGURE OUTPUT ${batch} CONTENT "${content}" @ONLY)
    list(APPEND batches ${batch})
  endwhile()
  set(${result} ${batches} PARENT_SCOPE)
endfunction()
