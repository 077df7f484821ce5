# A project for the device, whose tests run on the simulator. docs/projects.md says how to build it.
cmake_minimum_required(VERSION 3.21)
project(firmware C)

add_library(crc STATIC crc.c)
add_executable(crc_test crc_test.c)
target_link_libraries(crc_test crc)

enable_testing()
add_test(NAME empty COMMAND crc_test "" 0)
add_test(NAME digits COMMAND crc_test 123456789 0xcbf43926)
