cmake_minimum_required(VERSION 3.21)
project(outboard VERSION 0.1.0 LANGUAGES C)

option(OUTBOARD_JIT "Build the JIT plug-in, if LLVM 19 is there" ON)
option(OUTBOARD_TESTS "Build the tests, and make every warning an error" OFF)
option(OUTBOARD_SANITIZE "Build with AddressSanitizer and UndefinedBehaviorSanitizer" OFF)
option(OUTBOARD_SANITIZE_THREADS "Build with ThreadSanitizer" OFF)

if(NOT CMAKE_BUILD_TYPE AND PROJECT_IS_TOP_LEVEL)
    set(CMAKE_BUILD_TYPE Release CACHE STRING "" FORCE)
endif()
set(CMAKE_C_STANDARD 11)
set(CMAKE_C_FLAGS_RELEASE "-O2") # assertions stay on
add_compile_options($<$<CONFIG:>:-O2>) # within a project that has no build type
set(CMAKE_C_VISIBILITY_PRESET hidden)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)

add_compile_definitions(_GNU_SOURCE)
# The interpreter's arithmetic has to be exactly what is written.
add_compile_options(-Wall -Wextra -Wshadow -Wstrict-prototypes -Wmissing-prototypes
                    -Wno-missing-field-initializers -ffp-contract=off -fno-math-errno)
if(OUTBOARD_TESTS)
    add_compile_options(-Werror)
endif()
if(OUTBOARD_SANITIZE)
    add_compile_options(-g1 -O1 -fsanitize=address,undefined -fno-sanitize-recover=all)
    add_link_options(-fsanitize=address,undefined)
endif()
if(OUTBOARD_SANITIZE_THREADS)
    add_compile_options(-g1 -Og -Wno-maybe-uninitialized -fsanitize=thread)
    add_link_options(-fsanitize=thread)
endif()

find_package(PkgConfig REQUIRED)
find_package(Threads REQUIRED)
pkg_check_modules(LIBRARIES REQUIRED IMPORTED_TARGET libelf libdw inih jansson libpng zlib)

# The library finds the machine files, the device sources and the plug-in in a folder beside itself.
set(OUTBOARD_LIB ${PROJECT_BINARY_DIR}/lib)
set(OUTBOARD_HOME ${OUTBOARD_LIB}/outboard)
file(MAKE_DIRECTORY ${OUTBOARD_HOME})
foreach(folder machines device)
    file(CREATE_LINK ${PROJECT_SOURCE_DIR}/${folder} ${OUTBOARD_HOME}/${folder} SYMBOLIC)
endforeach()

file(GLOB_RECURSE core_sources CONFIGURE_DEPENDS src/*.c)
list(FILTER core_sources EXCLUDE REGEX "/src/(cli|refsidrv|plugin|sim/jit/llvm)/[^/]*$")
add_library(outboard_core OBJECT ${core_sources})
target_include_directories(outboard_core PUBLIC include src device/include device/dma device/fat
                           device/frames device/module device/sampler device/tile device/vision)
target_link_libraries(outboard_core PUBLIC PkgConfig::LIBRARIES Threads::Threads m ${CMAKE_DL_LIBS})

file(GLOB page_parts CONFIGURE_DEPENDS src/profile/page/*.html src/profile/page/*.css src/profile/page/*.js)
set_source_files_properties(src/profile/page/page.c PROPERTIES OBJECT_DEPENDS "${page_parts}")

add_library(outboard SHARED)
target_link_libraries(outboard PRIVATE outboard_core)
target_include_directories(outboard PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include>)
set_target_properties(outboard PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${OUTBOARD_LIB}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
add_library(outboard::outboard ALIAS outboard)

file(GLOB cli_sources CONFIGURE_DEPENDS src/cli/*.c)
add_executable(outboard_cli ${cli_sources})
target_include_directories(outboard_cli PRIVATE src)
target_link_libraries(outboard_cli PRIVATE outboard)
set_target_properties(outboard_cli PROPERTIES OUTPUT_NAME outboard)
add_executable(outboard::cli ALIAS outboard_cli)

# It is never unloaded, since a host may unload its HAL with the device open.
file(GLOB driver_sources CONFIGURE_DEPENDS src/refsidrv/*.c)
add_library(refsidrv SHARED ${driver_sources})
target_include_directories(refsidrv PUBLIC $<BUILD_INTERFACE:${PROJECT_SOURCE_DIR}/include> PRIVATE src)
target_link_libraries(refsidrv PRIVATE outboard Threads::Threads)
target_link_options(refsidrv PRIVATE LINKER:-z,nodelete)
set_target_properties(refsidrv PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${OUTBOARD_LIB}
                      VERSION ${PROJECT_VERSION} SOVERSION ${PROJECT_VERSION_MAJOR})
add_library(outboard::refsidrv ALIAS refsidrv)

find_program(LLVM_CONFIG llvm-config-19)
if(OUTBOARD_JIT AND LLVM_CONFIG)
    foreach(query includedir libfiles)
        execute_process(COMMAND ${LLVM_CONFIG} --${query} OUTPUT_VARIABLE llvm_${query}
                        OUTPUT_STRIP_TRAILING_WHITESPACE)
    endforeach()
endif()
if(EXISTS "${llvm_includedir}/llvm-c/Core.h")
    file(GLOB plugin_sources CONFIGURE_DEPENDS src/plugin/*.c src/sim/jit/llvm/*.c)
    add_library(outboard_jit MODULE ${plugin_sources})
    target_include_directories(outboard_jit PRIVATE include src)
    target_include_directories(outboard_jit SYSTEM PRIVATE ${llvm_includedir})
    target_link_libraries(outboard_jit PRIVATE ${llvm_libfiles} Threads::Threads)
    set_target_properties(outboard_jit PROPERTIES
                          PREFIX "" OUTPUT_NAME jit LIBRARY_OUTPUT_DIRECTORY ${OUTBOARD_HOME})
    add_dependencies(outboard outboard_jit)
elseif(OUTBOARD_JIT)
    message(WARNING "Without the package llvm-19-dev there is no JIT, and only the interpreter runs")
endif()

include(cmake/install.cmake)

if(OUTBOARD_TESTS)
    enable_testing()
    add_subdirectory(tests)
endif()
