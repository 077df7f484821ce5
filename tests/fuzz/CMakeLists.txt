file(GLOB targets CONFIGURE_DEPENDS targets/*.c)
add_library(fuzz_targets OBJECT ${targets} client.c fuzz.c guest.c peer.c reports.c)
target_compile_definitions(fuzz_targets PRIVATE SOURCE_TREE="${PROJECT_SOURCE_DIR}")
target_link_libraries(fuzz_targets PUBLIC outboard_core device_fat)

# A driver has the library's own objects, but for the network, whose place peer.c takes.
function(add_fuzz_driver name)
    add_executable(${name} ${name}.c $<TARGET_OBJECTS:random_programs> $<TARGET_OBJECTS:device_fat>
                   "$<FILTER:$<TARGET_OBJECTS:outboard_core>,EXCLUDE,/base/net[.]>")
    target_link_libraries(${name} fuzz_targets)
    set_target_properties(${name} PROPERTIES RUNTIME_OUTPUT_DIRECTORY ${CMAKE_CURRENT_BINARY_DIR}/..)
endfunction()

add_fuzz_driver(mutate)
foreach(source ${targets})
    get_filename_component(name ${source} NAME_WE)
    file(GLOB cases CONFIGURE_DEPENDS cases/${name}-*)
    add_test(NAME fuzz_${name} COMMAND mutate ${name} ${cases})
    set_tests_properties(fuzz_${name} PROPERTIES LABELS hostile)
endforeach()

# Only tests/fuzz/run builds this one.
add_fuzz_driver(libfuzzer)
set_target_properties(libfuzzer PROPERTIES EXCLUDE_FROM_ALL ON)
target_link_options(libfuzzer PRIVATE -fsanitize=fuzzer)
