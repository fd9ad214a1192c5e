# Every module compiles with the same flags, so that they can share precompiled headers.
add_library(t3_common INTERFACE)
target_include_directories(t3_common INTERFACE ${PROJECT_SOURCE_DIR}/include)
target_compile_definitions(t3_common INTERFACE T3_VERSION="${PROJECT_VERSION}" SPDLOG_FMT_EXTERNAL)
target_link_libraries(t3_common INTERFACE Boost::headers nlohmann_json::nlohmann_json lib::fmt Threads::Threads)

if(APPLE)
  set(other_system linux)
else()
  set(other_system macos)
endif()

t3_precompile(base precompiled/base.hpp t3_common)
t3_precompile(core precompiled/core.hpp t3_common)
t3_precompile(engine precompiled/engine.hpp t3_common)

# The code that every streamed delta, command or checkpoint runs through. The rest is optimised for size, which takes
# half as long.
set(hot_code
  "base/(abridged_json|codec|codec_text|json|json_reader|record|text|time)[.]" "process/" "net/" "store/(database|reader|rows|words|write|catch_up)"
  "git/(capture|commit_writer|index_file|tracked_files)[.]" "core/(step[.]|timeline/)" "drivers/(json_rpc|acp/updates)[.]"
  "engine/(agent_host|feed|journal|live_thread|loop|threads)[.]" "api/(outbox|rpc_frames|socket)[.]"
  "t3compat/(subscription|thread_stream)[.]")

# A module is src/<name>/ behind include/t3/<name>/. It may use only modules declared before it.
function(t3_module name precompiled)
  cmake_parse_arguments(ARG "" "BATCH_KB" "MODULES;LIBRARIES" ${ARGN})
  file(GLOB_RECURSE cold RELATIVE ${CMAKE_CURRENT_SOURCE_DIR} CONFIGURE_DEPENDS ${name}/*.cpp)
  list(FILTER cold EXCLUDE REGEX "^process/${other_system}")
  set(hot ${cold})
  foreach(pattern IN LISTS hot_code)
    list(FILTER cold EXCLUDE REGEX "^${pattern}")
  endforeach()
  list(REMOVE_ITEM hot ${cold})
  t3_batches(hot_batches ${name}_hot ${ARG_BATCH_KB} ${hot})
  t3_batches(cold_batches ${name} ${ARG_BATCH_KB} ${cold})
  set_source_files_properties(${cold_batches} PROPERTIES COMPILE_OPTIONS "${T3_COLD_OPTIONS}")
  add_library(t3_${name} STATIC ${hot_batches} ${cold_batches})
  list(TRANSFORM ARG_MODULES PREPEND t3_)
  target_link_libraries(t3_${name} PUBLIC t3_common ${ARG_MODULES} PRIVATE ${ARG_LIBRARIES})
  t3_use_precompiled(t3_${name} ${precompiled})
endfunction()

# The batches of ops and cli are small, so that a change to one handler or command is rebuilt quickly.
t3_module(base base BATCH_KB 100 LIBRARIES lib::spdlog lib::crypto lib::zones)
t3_module(core core BATCH_KB 100 MODULES base)
t3_module(process base BATCH_KB 100 MODULES base)
t3_module(net base BATCH_KB 100 MODULES base process LIBRARIES lib::ssl lib::crypto lib::curl)
t3_module(git base BATCH_KB 100 MODULES base process LIBRARIES lib::git2)
t3_module(store core BATCH_KB 100 MODULES core LIBRARIES lib::sqlite lib::unicode)
t3_module(config core BATCH_KB 100 MODULES core)
t3_module(agent base BATCH_KB 100 MODULES base process net)
t3_module(drivers core BATCH_KB 100 MODULES core config)
t3_module(auth core BATCH_KB 100 MODULES store config)
t3_module(remote core BATCH_KB 100 MODULES net config process LIBRARIES lib::crypto)
t3_module(sandbox core BATCH_KB 100 MODULES process net git config drivers LIBRARIES lib::sqlite)
t3_module(contract core BATCH_KB 100 MODULES auth drivers LIBRARIES lib::valijson)
t3_module(engine engine BATCH_KB 70 MODULES core process git store config drivers remote sandbox)
t3_module(workflows engine BATCH_KB 70 MODULES engine contract)
t3_module(workers engine BATCH_KB 70 MODULES workflows)
t3_module(ops engine BATCH_KB 50 MODULES workers LIBRARIES lib::qrcode lib::regex)
t3_module(t3compat engine BATCH_KB 70 MODULES ops)
t3_module(api engine BATCH_KB 70 MODULES t3compat net LIBRARIES lib::zlib)
t3_module(daemon engine BATCH_KB 100 MODULES api)
t3_module(admin engine BATCH_KB 100 MODULES daemon)
t3_module(cli engine BATCH_KB 70 MODULES admin agent LIBRARIES lib::cli11 lib::unicode)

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
# The linker keeps the first copy of an inline function, and those in hot code are the faster ones.
target_link_libraries(t3 PRIVATE t3_base t3_process t3_net t3_store t3_engine t3_cli)
set_target_properties(t3 PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${PROJECT_BINARY_DIR})

include(install.cmake)
