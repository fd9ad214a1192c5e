# Every module compiles with the same flags, so that one precompiled header serves them all.
add_library(t3_common INTERFACE)
target_include_directories(t3_common INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(t3_common INTERFACE T3_VERSION="${PROJECT_VERSION}" SPDLOG_FMT_EXTERNAL)
target_link_libraries(t3_common INTERFACE Boost::headers nlohmann_json::nlohmann_json lib::fmt Threads::Threads)

if(APPLE)
  set(other_system linux)
else()
  set(other_system macos)
endif()

# A module is src/<name>/ behind include/t3/<name>/. It may use only modules declared before it.
function(t3_module name)
  cmake_parse_arguments(ARG "" "" "MODULES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER sources EXCLUDE REGEX "/process/${other_system}[.]cpp$")
  add_library(t3_${name} STATIC ${sources})
  list(TRANSFORM ARG_MODULES PREPEND t3_)
  target_link_libraries(t3_${name} PUBLIC t3_common ${ARG_MODULES} PRIVATE ${ARG_LIBRARIES})
  if(name STREQUAL "base")
    target_precompile_headers(t3_base PRIVATE <algorithm> <chrono> <expected> <filesystem> <functional> <map>
                              <memory> <optional> <string> <variant> <vector> <fmt/format.h> <nlohmann/json.hpp>)
  else()
    target_precompile_headers(t3_${name} REUSE_FROM t3_base)
  endif()
endfunction()

t3_module(base LIBRARIES lib::spdlog lib::crypto lib::zones)
t3_module(core MODULES base)
t3_module(process MODULES base)
t3_module(net MODULES base process LIBRARIES lib::ssl lib::crypto)
t3_module(git MODULES base process LIBRARIES lib::git2)
t3_module(store MODULES core LIBRARIES lib::sqlite)
t3_module(config MODULES core)
t3_module(agent MODULES base process net)
t3_module(drivers MODULES core config)
t3_module(auth MODULES store config)
t3_module(remote MODULES net config process)
t3_module(engine MODULES core process git store config drivers remote)
t3_module(ops MODULES engine auth LIBRARIES lib::valijson lib::qrcode)
t3_module(api MODULES ops net)
t3_module(cli MODULES api agent LIBRARIES lib::cli11)

# The web app is built by npm, whose packages scripts/build installs, and becomes one source file.
set(T3_BUILT_APP "" CACHE PATH "A folder with the built web app, to embed instead of building src/web")
if(T3_BUILT_APP)
  set(app_folder ${T3_BUILT_APP})
  file(GLOB_RECURSE app_sources CONFIGURE_DEPENDS ${app_folder}/*)
else()
  set(app_folder ${CMAKE_CURRENT_BINARY_DIR}/app)
  file(GLOB app_sources CONFIGURE_DEPENDS LIST_DIRECTORIES false web/*)
  file(GLOB_RECURSE app_inner_sources CONFIGURE_DEPENDS web/src/* web/public/*)
  set(build_app COMMAND npm run --silent build -- --outDir ${app_folder} --emptyOutDir --logLevel warn)
endif()
add_custom_command(OUTPUT app_files.cpp ${build_app}
  COMMAND ${CMAKE_COMMAND} -DFOLDER=${app_folder} -DOUTPUT=${CMAKE_CURRENT_BINARY_DIR}/app_files.cpp
          -P ${CMAKE_CURRENT_SOURCE_DIR}/api/embed_app.cmake
  DEPENDS ${app_sources} ${app_inner_sources} api/embed_app.cmake
  WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR}/web VERBATIM)
add_library(t3_app STATIC ${CMAKE_CURRENT_BINARY_DIR}/app_files.cpp)
target_include_directories(t3_app PRIVATE api)
target_link_libraries(t3_api PRIVATE t3_app)

add_executable(t3 main.cpp)
target_link_libraries(t3 PRIVATE t3_cli)
set_target_properties(t3 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(install.cmake)
