pkg_check_modules(CMOCKA REQUIRED IMPORTED_TARGET cmocka)
# Debian's, which is the one that its pytest and NumPy packages are for.
find_program(PYTHON python3 HINTS /usr/bin REQUIRED)

# Programs that have the library linked in look for its files beside themselves.
file(CREATE_LINK ${OUTBOARD_HOME} ${CMAKE_CURRENT_BINARY_DIR}/outboard SYMBOLIC)

add_executable(harness ../examples/harness.c)
target_link_libraries(harness outboard)
add_executable(launch_costs ../bench/launch/harness.c)
target_link_libraries(launch_costs outboard)
add_executable(own_bus ../examples/own_bus.c)
target_link_libraries(own_bus outboard)

add_executable(record profiles/record.c)
target_link_libraries(record outboard_core)

file(GLOB unit_tests CONFIGURE_DEPENDS unit/*.c)
foreach(source ${unit_tests})
    get_filename_component(name ${source} NAME_WE)
    add_executable(${name} ${source})
    target_link_libraries(${name} outboard_core PkgConfig::CMOCKA)
    add_test(NAME ${name} COMMAND ${name} WORKING_DIRECTORY ${CMAKE_CURRENT_SOURCE_DIR})
endforeach()

add_custom_command(OUTPUT de_DE/LC_NUMERIC COMMAND localedef -i de_DE -f ISO-8859-15 ./de_DE)
target_sources(test_api PRIVATE ${CMAKE_CURRENT_BINARY_DIR}/de_DE/LC_NUMERIC)
set_tests_properties(test_api PROPERTIES ENVIRONMENT LOCPATH=${CMAKE_CURRENT_BINARY_DIR})

add_library(device_fat OBJECT ../device/fat/fat.c)
set_target_properties(device_fat PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_include_directories(device_fat PUBLIC ../device/fat)
add_executable(fat_map fat/map.c)
target_link_libraries(fat_map device_fat outboard_core)
target_link_libraries(test_volume device_fat)

file(GLOB tile_sources CONFIGURE_DEPENDS ../device/board/*.c ../device/dma/*.c ../device/tile/*.c
     ../device/vision/*.c)
add_library(device_tile STATIC ${tile_sources})
set_target_properties(device_tile PROPERTIES C_STANDARD 99 C_EXTENSIONS OFF)
target_include_directories(device_tile PUBLIC ../device/board ../device/dma ../device/tile ../device/vision)
target_link_libraries(device_tile PUBLIC m)
file(GLOB trial_sources CONFIGURE_DEPENDS tiles/*.c)
add_executable(tile_trials ${trial_sources})
target_compile_definitions(tile_trials PRIVATE MAX_PIXELS=6000)
target_link_libraries(tile_trials device_tile)
target_link_libraries(test_tiler device_tile)

# These two know the driver and nothing else of Outboard.
add_executable(driver_host driver/host.c)
add_executable(driver_calls driver/calls.c)
target_link_libraries(driver_host refsidrv)
target_link_libraries(driver_calls refsidrv PkgConfig::CMOCKA Threads::Threads)
add_test(NAME driver_calls COMMAND driver_calls)

# Those that feed the host's C broken files, peers and guests have the label "hostile".
set(hostile boards bridge data driver fat faults folder gdb host inspect launch loader machines profile report)
set(longest faults install manual modules profile) # these start first
set(OUTBOARD_TEST_CACHE ${CMAKE_CURRENT_BINARY_DIR} CACHE PATH "Where the tests keep compiled libraries")
file(GLOB command_tests CONFIGURE_DEPENDS test_*.py)
if(OUTBOARD_SANITIZE) # these test nothing of the host's C, or cap its memory
    list(FILTER command_tests EXCLUDE REGEX "/test_(architecture|manual|page|install|(file|report|run)_limits).py$")
endif()
foreach(source ${command_tests})
    get_filename_component(name ${source} NAME_WE)
    string(REPLACE test_ "" topic ${name})
    set(label ordinary)
    if(topic IN_LIST hostile)
        set(label hostile)
    endif()
    add_test(NAME ${name} COMMAND ${PYTHON} -B -m pytest -q --tb=short -p no:cacheprovider ${source})
    set_tests_properties(${name} PROPERTIES LABELS ${label} COST 10 ENVIRONMENT
                         "OUTBOARD=$<TARGET_FILE:outboard_cli>;XDG_CACHE_HOME=${OUTBOARD_TEST_CACHE}")
    if(topic IN_LIST longest)
        set_tests_properties(${name} PROPERTIES COST 30)
    endif()
endforeach()

add_library(random_programs OBJECT random/assembler.c random/dice.c random/fragment.c
            random/instruction.c random/program.c random/report.c)
target_link_libraries(random_programs PUBLIC outboard_core)
add_executable(against_qemu random/against_qemu.c random/qemu_faults.c)
add_executable(engines random/engines.c)
target_link_libraries(against_qemu random_programs outboard_core)
target_link_libraries(engines random_programs outboard_core)

# The sanitized build takes other seeds, and fewer, since LLVM is slow on its allocator. Seeds differ
# a hundredfold in what they cost LLVM, so time any new ones.
function(add_random_test program name machine seeds)
    set(first 1)
    if(OUTBOARD_SANITIZE)
        set(first 1002)
        math(EXPR seeds "(${seeds} + 3) / 4")
    endif()
    add_test(NAME ${program}_${name} COMMAND ${program} ${machine} ${first} ${seeds} ${ARGN})
    if(program STREQUAL engines) # the longest start first, so that no core idles at the end
        set_tests_properties(${program}_${name} PROPERTIES COST 20)
    endif()
endfunction()

add_random_test(against_qemu rv32 virt32 8)
add_random_test(against_qemu rv64 virt64 8)
add_random_test(against_qemu rv32_vlen256 virt32 4 core.vlen=256)
add_random_test(against_qemu rv64_vlen512 virt64 4 core.vlen=512)
add_random_test(against_qemu rv64_vlen1024 virt64 4 core.vlen=1024)
add_random_test(against_qemu zve32f virt32 4 core.isa=rv32imf_zifencei_zbb_zve32f)
add_random_test(against_qemu zve64f virt64 4 core.isa=rv64imafc_zifencei_zve64f)
add_random_test(against_qemu no_vectors virt32 4 core.isa=rv32imac_zifencei)

add_random_test(engines rv32 virt32 12)
add_random_test(engines rv64 virt64 12)
add_random_test(engines rv32_vlen512 virt32 6 core.vlen=512)
add_random_test(engines rv64_vlen1024 virt64 3 core.vlen=1024)
add_random_test(engines coral coral 6 ram.latency=3)
add_random_test(engines rv64_timed virt64 6 timing.model=in-order core.vlen=256)
add_random_test(engines no_vectors virt32 6 core.isa=rv32imc_zifencei)

add_subdirectory(fuzz)
