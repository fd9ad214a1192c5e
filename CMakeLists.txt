cmake_minimum_required(VERSION 3.25)

# Debian 12's default compiler is too old, so prefer its clang 19 unless one was named.
if(NOT DEFINED CMAKE_CXX_COMPILER AND NOT DEFINED ENV{CXX})
  find_program(CMAKE_CXX_COMPILER NAMES clang++-19 c++)
endif()

project(t3d VERSION 0.3.0 LANGUAGES CXX)

if(CMAKE_CXX_COMPILER_ID STREQUAL "GNU" AND CMAKE_CXX_COMPILER_VERSION VERSION_LESS 13)
  message(FATAL_ERROR "g++ ${CMAKE_CXX_COMPILER_VERSION} miscompiles coroutines. "
                      "Use clang 19 (scripts/build installs it) or g++ 13 or later.")
endif()

option(T3_STATIC "Link libraries statically where an archive exists" OFF)
set(T3_SANITIZE "" CACHE STRING "Value of -fsanitize")

set(CMAKE_CXX_STANDARD 23)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
add_compile_options(-Wall -Wextra -Wshadow -Werror -Wno-missing-field-initializers -Wno-invalid-offsetof)

if(NOT CMAKE_CXX_COMPILER_ID MATCHES "Clang")
  # g++ takes any reference that comes from a call with a temporary for a dangling one.
  add_compile_options(-Wno-dangling-reference)
endif()
find_program(MOLD mold)
if(MOLD)
  add_link_options(-fuse-ld=mold)
endif()
if(T3_SANITIZE)
  add_compile_options(-fsanitize=${T3_SANITIZE} -fno-sanitize-recover=all -fno-omit-frame-pointer)
  # That check needs a free descriptor, and reports a fault where a test has left none.
  add_compile_options(-fno-sanitize=vptr)
  add_link_options(-fsanitize=${T3_SANITIZE})
endif()
if(APPLE)
  # macOS deprecates vfork.
  add_compile_options(-Wno-deprecated-declarations)
elseif(T3_STATIC)
  # Every command and every keeper pays for start-up, which is mostly loading and relocating.
  add_compile_options(-fno-pie -ffunction-sections -fdata-sections)
  add_link_options(-no-pie -static-libstdc++ -static-libgcc LINKER:--gc-sections LINKER:--as-needed)
  if(MOLD)
    # What runs only at the start lies together, so fewer pages are loaded.
    add_link_options(LINKER:--icf=safe LINKER:-z,keep-text-section-prefix)
  endif()
endif()

include(cmake/build_time.cmake)
include(third_party/libraries.cmake)
add_subdirectory(src)

add_subdirectory(tests)
