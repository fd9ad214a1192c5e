# One Catch2 program per module, from tests/<module>/. The tests of the whole binary are in e2e/.
file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(t3_test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_include_directories(t3_test_support PUBLIC ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(t3_test_support PUBLIC t3_base)
# Test code is not worth the optimiser's time.
target_compile_options(t3_test_support PUBLIC -O0)
target_compile_definitions(t3_test_support PUBLIC T3_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
target_precompile_headers(t3_test_support PRIVATE <filesystem> <fmt/format.h> <nlohmann/json.hpp>
                          ${CMAKE_CURRENT_SOURCE_DIR}/support/catch.hpp)

add_custom_target(unit_tests)
foreach(module base core process net git store config agent drivers auth engine ops api)
  file(GLOB sources CONFIGURE_DEPENDS ${module}/*.cpp)
  if(sources)
    add_executable(${module}_tests EXCLUDE_FROM_ALL ${sources})
    target_link_libraries(${module}_tests PRIVATE t3_${module} t3_test_support)
    target_precompile_headers(${module}_tests REUSE_FROM t3_test_support)
    add_dependencies(unit_tests ${module}_tests)
    add_test(NAME ${module} COMMAND ${module}_tests)
  endif()
endforeach()
set_source_files_properties(support/main.cpp PROPERTIES SKIP_PRECOMPILE_HEADERS ON)

file(GLOB simulation_sources CONFIGURE_DEPENDS simulation/*.cpp)
add_executable(simulation EXCLUDE_FROM_ALL ${simulation_sources})
target_link_libraries(simulation PRIVATE t3_engine t3_test_support)
target_precompile_headers(simulation REUSE_FROM t3_test_support)
add_dependencies(unit_tests simulation)
add_test(NAME simulation COMMAND simulation)

# Without libFuzzer the same program runs each input under fuzz/inputs/ once, so that findings stay mended.
file(GLOB fuzz_sources CONFIGURE_DEPENDS fuzz/*.cpp)
add_executable(fuzz EXCLUDE_FROM_ALL ${fuzz_sources})
target_link_libraries(fuzz PRIVATE t3_api)
target_precompile_headers(fuzz REUSE_FROM t3_base)
if(T3_SANITIZE MATCHES "fuzzer")
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
  set_source_files_properties(fuzz/replay.cpp PROPERTIES HEADER_FILE_ONLY ON)
else()
  add_dependencies(unit_tests fuzz)
  add_test(NAME fuzz COMMAND fuzz ${CMAKE_CURRENT_SOURCE_DIR}/fuzz/inputs)
endif()

add_executable(process_stand_in EXCLUDE_FROM_ALL process/stand_in/main.cpp)
target_link_libraries(process_stand_in PRIVATE t3_process)
target_compile_definitions(process_tests PRIVATE T3_STAND_IN="$<TARGET_FILE:process_stand_in>")
add_dependencies(process_tests process_stand_in)

add_executable(git_bench EXCLUDE_FROM_ALL bench/git_bench.cpp)
target_link_libraries(git_bench PRIVATE t3_git)

add_executable(floor EXCLUDE_FROM_ALL bench/floor.cpp)
target_link_libraries(floor PRIVATE Boost::headers Threads::Threads lib::sqlite)
