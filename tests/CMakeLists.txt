# One Catch2 program per module, from tests/<module>/. The tests of the whole binary are in e2e/.
add_library(t3_test_flags INTERFACE)
target_include_directories(t3_test_flags INTERFACE ${CMAKE_CURRENT_SOURCE_DIR})
target_link_libraries(t3_test_flags INTERFACE t3_common)
# Test code is not worth the optimiser's time.
target_compile_options(t3_test_flags INTERFACE -O0)
target_compile_definitions(t3_test_flags INTERFACE T3_TESTS_DIR="${CMAKE_CURRENT_SOURCE_DIR}")
t3_precompile(tests support/precompiled.hpp t3_test_flags)

file(GLOB support_sources CONFIGURE_DEPENDS support/*.cpp)
add_library(t3_test_support STATIC EXCLUDE_FROM_ALL ${support_sources})
target_link_libraries(t3_test_support PUBLIC t3_test_flags t3_base)

function(t3_test_program name folder)
  file(GLOB sources RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${folder}/*.cpp)
  t3_batches(batches ${name} 100 ${sources})
  add_executable(${name} EXCLUDE_FROM_ALL ${batches})
  target_link_libraries(${name} PRIVATE ${ARGN} t3_test_support)
  t3_use_precompiled(${name} tests)
endfunction()

foreach(module base core process net git store config agent drivers auth engine)
  t3_test_program(${module}_tests ${module} t3_${module})
endforeach()

# Objects, so that the stand-ins for keepers are linked before the real ones.
add_library(t3_fake_machine OBJECT EXCLUDE_FROM_ALL in_memory/machine.cpp)
add_library(t3_in_memory OBJECT EXCLUDE_FROM_ALL in_memory/daemon.cpp)
foreach(objects t3_fake_machine t3_in_memory)
  target_link_libraries(${objects} PRIVATE t3_test_flags)
  t3_use_precompiled(${objects} tests)
endforeach()
t3_test_program(simulation_tests simulation t3_fake_machine t3_workers)
target_sources(simulation_tests PRIVATE core/rig.cpp)
foreach(module workflows workers ops t3compat)
  t3_test_program(${module}_tests ${module} t3_fake_machine t3_in_memory t3_t3compat)
endforeach()

if(T3_SANITIZE MATCHES "fuzzer")
  add_executable(fuzz EXCLUDE_FROM_ALL fuzz/doors.cpp fuzz/targets.cpp)
  target_link_libraries(fuzz PRIVATE t3_api)
  target_link_options(fuzz PRIVATE -fsanitize=fuzzer)
else()
  # It runs each input under fuzz/inputs/ once, so that what the fuzzer found stays fixed.
  t3_test_program(fuzz_tests fuzz t3_api)
endif()

add_executable(process_stand_in EXCLUDE_FROM_ALL process/stand_in/main.cpp)
target_link_libraries(process_stand_in PRIVATE t3_process)
target_compile_definitions(process_tests PRIVATE T3_STAND_IN="$<TARGET_FILE:process_stand_in>")
add_dependencies(process_tests process_stand_in)

add_library(stepper MODULE EXCLUDE_FROM_ALL tools/stepper/stepper.cpp)
target_link_libraries(stepper PRIVATE ${CMAKE_DL_LIBS})
# It is loaded into programs of any build, so it takes none of their options.
set_target_properties(stepper PROPERTIES COMPILE_OPTIONS "" LINK_OPTIONS "")

add_executable(git_bench EXCLUDE_FROM_ALL bench/git_bench.cpp)
target_link_libraries(git_bench PRIVATE t3_git)

add_executable(floor EXCLUDE_FROM_ALL bench/floor.cpp)
target_link_libraries(floor PRIVATE Boost::headers Threads::Threads lib::sqlite)
