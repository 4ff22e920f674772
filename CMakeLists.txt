cmake_minimum_required(VERSION 3.18)
project(kstats VERSION 0.3.0 LANGUAGES C DESCRIPTION "GPU profile statistics for SQLite")

if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CONFIGURATION_TYPES)
  set(CMAKE_BUILD_TYPE Release CACHE STRING "Build type" FORCE)
endif()
option(KSTATS_WERROR "Treat warnings as errors" OFF)
option(KSTATS_TESTS "Build the C tests and fuzzers" OFF)
option(KSTATS_LTO "Optimise at link time, except with either option above" ON)

if(MSVC)
  message(FATAL_ERROR "kstats needs GCC or Clang. On Windows use MinGW-w64; see docs/install.md.")
endif()

set(CMAKE_C_STANDARD 11)
set(CMAKE_C_STANDARD_REQUIRED ON)
set(CMAKE_C_EXTENSIONS OFF)
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

find_path(SQLITE_INCLUDE_DIR sqlite3ext.h)
if(NOT SQLITE_INCLUDE_DIR)
  message(FATAL_ERROR "sqlite3ext.h was not found. Install SQLite's headers (libsqlite3-dev, "
                      "sqlite-devel) or pass -DSQLITE_INCLUDE_DIR=<folder>.")
endif()

set(KSTATS_ZLIB_SOURCE "" CACHE PATH "zlib's source, to build in; otherwise the system's is linked")
set(zlib ZLIB::ZLIB)
if(KSTATS_ZLIB_SOURCE)
  set(zlib_sources adler32.c crc32.c inffast.c inflate.c inftrees.c zutil.c)
  list(TRANSFORM zlib_sources PREPEND ${KSTATS_ZLIB_SOURCE}/)
  add_library(zlib_objects OBJECT ${zlib_sources})
  # Before 1.3.1, zlib takes macOS for the classic Mac OS, and defines fdopen away.
  target_compile_definitions(zlib_objects PRIVATE $<$<PLATFORM_ID:Darwin>:fdopen=fdopen>)
  target_compile_options(zlib_objects PRIVATE -w) # Its old style would bury our own errors.
  add_library(ZLIB::ZLIB INTERFACE IMPORTED)
  target_include_directories(ZLIB::ZLIB INTERFACE ${KSTATS_ZLIB_SOURCE})
  target_link_libraries(ZLIB::ZLIB INTERFACE $<TARGET_OBJECTS:zlib_objects>)
else()
  if(MINGW)
    find_library(ZLIB_LIBRARY libz.a) # Windows has no zlib1.dll of its own.
  endif()
  find_package(ZLIB QUIET)
  if(NOT ZLIB_FOUND)
    message(FATAL_ERROR "zlib was not found. Install it with its headers (zlib1g-dev, zlib-devel, "
                        "conda's zlib) or pass -DZLIB_ROOT=<folder>.")
  endif()
  if(SKBUILD AND CMAKE_SYSTEM_NAME STREQUAL "Linux")
    # A wheel takes zlib along, where the system's archive of it can go into a shared library.
    include(CheckSymbolExists)
    set(CMAKE_REQUIRED_INCLUDES ${ZLIB_INCLUDE_DIRS})
    set(CMAKE_REQUIRED_LIBRARIES -shared -l:libz.a -Wl,--exclude-libs,libz.a)
    check_symbol_exists(inflate zlib.h KSTATS_ZLIB_ARCHIVE)
    if(KSTATS_ZLIB_ARCHIVE)
      set(zlib -l:libz.a -Wl,--exclude-libs,libz.a)
      include_directories(SYSTEM ${ZLIB_INCLUDE_DIRS})
    endif()
  endif()
endif()

# Developers' builds go without, since every link would compile all the code again.
if(KSTATS_LTO AND UNIX AND NOT KSTATS_TESTS AND NOT KSTATS_WERROR)
  include(CheckIPOSupported)
  check_ipo_supported(RESULT CMAKE_INTERPROCEDURAL_OPTIMIZATION_RELEASE)
endif()

# The page's style sheet becomes an array of bytes.
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ext/page/style.css)
file(READ ext/page/style.css style HEX)
string(REGEX REPLACE ".." "0x\\0," style "${style}")
file(CONFIGURE OUTPUT page_style.c CONTENT "const char ks_page_style[] = {${style}0};\n")

# An object library, so that the C tests and fuzzers link the same code as the extension.
file(GLOB_RECURSE sources CONFIGURE_DEPENDS ext/*.c)
add_library(kstats_objects OBJECT ${sources} ${CMAKE_CURRENT_BINARY_DIR}/page_style.c)
target_include_directories(kstats_objects PUBLIC ext)
target_include_directories(kstats_objects SYSTEM PUBLIC ${SQLITE_INCLUDE_DIR})
target_compile_definitions(kstats_objects PUBLIC KSTATS_VERSION="${PROJECT_VERSION}" _GNU_SOURCE
                                                 _FILE_OFFSET_BITS=64)
# Fused multiply-adds would make percentiles differ between processors.
target_compile_options(kstats_objects PUBLIC -ffp-contract=off
                       "$<$<BOOL:${KSTATS_WERROR}>:-Wall;-Wextra;-Werror>")
if(CMAKE_SIZEOF_VOID_P EQUAL 4 AND CMAKE_SYSTEM_PROCESSOR MATCHES "86|AMD64")
  # So would the x87's extra precision. A 32-bit host's stack need not be aligned for SSE.
  target_compile_options(kstats_objects PUBLIC -msse2 -mfpmath=sse -mstackrealign)
endif()
target_link_libraries(kstats_objects PUBLIC ${zlib})
if(UNIX)
  find_package(Threads REQUIRED)
  target_link_libraries(kstats_objects PUBLIC Threads::Threads ${CMAKE_DL_LIBS} m)
endif()

# On macOS a module would be a bundle, but SQLite looks for a .dylib.
if(APPLE)
  add_library(kstats SHARED)
else()
  add_library(kstats MODULE)
endif()
target_link_libraries(kstats PRIVATE kstats_objects)
set_target_properties(kstats PROPERTIES PREFIX "")
if(MINGW)
  # A DLL that needs libgcc's or winpthread's would load only where MinGW is installed.
  target_link_options(kstats PRIVATE $<$<C_COMPILER_ID:GNU>:-static>)
endif()

if(SKBUILD)
  # The wheel holds the library and the queries inside the Python package.
  install(TARGETS kstats LIBRARY DESTINATION kstats)
  install(DIRECTORY sql DESTINATION kstats)
else()
  include(GNUInstallDirs)
  install(TARGETS kstats LIBRARY DESTINATION ${CMAKE_INSTALL_LIBDIR} COMPONENT system)
  install(DIRECTORY sql DESTINATION ${CMAKE_INSTALL_DATADIR}/kstats COMPONENT system)
  include(.release/package.cmake OPTIONAL) # The Python sdist leaves it out.
endif()

if(KSTATS_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
