# The C test programs and fuzz targets. They link the extension's objects to the system's SQLite.
option(KSTATS_FUZZ "Build the libFuzzer targets, and all code with ASan and UBSan (clang)" OFF)

find_library(SQLITE_LIBRARY sqlite3 REQUIRED)
add_library(test_host STATIC c/host.c)
target_include_directories(test_host PUBLIC c)
target_link_libraries(test_host PUBLIC kstats_objects ${SQLITE_LIBRARY})

function(add_test_program target source)
  add_executable(${target} ${source})
  target_link_libraries(${target} PRIVATE test_host)
endfunction()

# Unit tests: c/test_NAME.c, whose main returns 0. pytest runs them too.
file(GLOB unit_tests CONFIGURE_DEPENDS c/test_*.c)
foreach(source IN LISTS unit_tests)
  get_filename_component(name ${source} NAME_WE)
  add_test_program(${name} ${source})
  add_test(NAME ${name} COMMAND ${name})
endforeach()

add_test_program(print_records c/print_records.c)
add_test_program(price_edits c/price_edits.c)

if(KSTATS_FUZZ)
  set(sanitizers -fsanitize=address,undefined,fuzzer-no-link -fno-sanitize-recover=all)
  target_compile_options(kstats_objects PUBLIC -g1 ${sanitizers})
  target_link_options(kstats_objects PUBLIC ${sanitizers})
  # So that a small input is a trace of many blocks.
  target_compile_definitions(kstats_objects PRIVATE KS_BLOCK_BYTES=256)
endif()

# Without KSTATS_FUZZ the targets are only compiled, which keeps them current and linted.
file(GLOB fuzz_targets CONFIGURE_DEPENDS fuzz/*.c)
foreach(source IN LISTS fuzz_targets)
  get_filename_component(name ${source} NAME_WE)
  if(KSTATS_FUZZ)
    add_test_program(fuzz_${name} ${source})
    target_link_options(fuzz_${name} PRIVATE -fsanitize=fuzzer LINKER:--wrap=ks_clock_ms)
  else()
    add_library(fuzz_${name} OBJECT ${source})
    target_link_libraries(fuzz_${name} PRIVATE test_host)
  endif()
endforeach()

if(CMAKE_SYSTEM_NAME STREQUAL "Linux")
  add_test_program(starve c/starve.c)
  foreach(wrapped malloc calloc realloc free pthread_create)
    target_link_options(starve PRIVATE "LINKER:--wrap=${wrapped}")
  endforeach()

  add_library(newer_symbols MODULE c/newer_symbols.c)
  set_target_properties(newer_symbols PROPERTIES C_VISIBILITY_PRESET default)
endif()
