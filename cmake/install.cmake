# What `cmake --install` and CPack give. Every path in it is relative, so the tree can be moved.
include(GNUInstallDirs)
include(CMakePackageConfigHelpers)

set(package_folder ${CMAKE_INSTALL_LIBDIR}/cmake/outboard)
set(installed_home ${CMAKE_INSTALL_LIBDIR}/outboard)
file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
file(RELATIVE_PATH lib_to_bin ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_BINDIR})
file(RELATIVE_PATH lib_to_include ${CMAKE_INSTALL_FULL_LIBDIR} ${CMAKE_INSTALL_FULL_INCLUDEDIR})

set_target_properties(outboard_cli PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib} EXPORT_NAME cli)
set_target_properties(refsidrv PROPERTIES INSTALL_RPATH $ORIGIN)
install(TARGETS outboard refsidrv outboard_cli EXPORT outboard INCLUDES DESTINATION ${CMAKE_INSTALL_INCLUDEDIR})
install(DIRECTORY include/ TYPE INCLUDE)
install(DIRECTORY machines device DESTINATION ${installed_home} PATTERN __pycache__ EXCLUDE)
if(TARGET outboard_jit)
    install(TARGETS outboard_jit DESTINATION ${installed_home})
endif()

# ---- The manual, with all that it links to laid out as in the checkout ----

install(DIRECTORY docs examples DESTINATION ${CMAKE_INSTALL_DOCDIR})
install(DIRECTORY tests/samples DESTINATION ${CMAKE_INSTALL_DOCDIR}/tests)
install(FILES README.md quickstart TYPE DOC)

function(link_from_manual name folder)
    file(RELATIVE_PATH way ${CMAKE_INSTALL_FULL_DOCDIR} ${folder})
    file(MAKE_DIRECTORY ${PROJECT_BINARY_DIR}/installed)
    file(CREATE_LINK ${way} ${PROJECT_BINARY_DIR}/installed/${name} SYMBOLIC)
    install(FILES ${PROJECT_BINARY_DIR}/installed/${name} TYPE DOC)
endfunction()

link_from_manual(include ${CMAKE_INSTALL_FULL_INCLUDEDIR})
link_from_manual(device ${CMAKE_INSTALL_FULL_LIBDIR}/outboard/device)

# ---- How other projects find it ----

install(EXPORT outboard NAMESPACE outboard:: FILE outboard-targets.cmake DESTINATION ${package_folder})
install(FILES cmake/outboard-config.cmake DESTINATION ${package_folder})
write_basic_package_version_file(outboard-config-version.cmake COMPATIBILITY SameMajorVersion)

function(describe_to_pkg_config library description)
    configure_file(cmake/library.pc.in ${library}.pc @ONLY)
    install(FILES ${PROJECT_BINARY_DIR}/${library}.pc DESTINATION ${CMAKE_INSTALL_LIBDIR}/pkgconfig)
endfunction()

describe_to_pkg_config(outboard "Runs, checks and profiles native code on bare-metal cores")
describe_to_pkg_config(refsidrv "RefSi's driver, on Outboard's simulator")

set(package_to_tool ../../${lib_to_bin}/outboard)
configure_file(cmake/toolchain.cmake.in installed/toolchain.cmake @ONLY)
set(package_to_tool outboard)
configure_file(cmake/toolchain.cmake.in toolchain.cmake @ONLY)
install(FILES ${PROJECT_BINARY_DIR}/outboard-config-version.cmake ${PROJECT_BINARY_DIR}/installed/toolchain.cmake
        DESTINATION ${package_folder})

# ---- The man page is the tool's own help ----

add_custom_command(OUTPUT outboard.1 DEPENDS outboard_cli cmake/man.cmake
                   COMMAND ${CMAKE_COMMAND} -DTOOL=$<TARGET_FILE:outboard_cli> -DVERSION=${PROJECT_VERSION}
                           -P ${PROJECT_SOURCE_DIR}/cmake/man.cmake VERBATIM)
add_custom_target(outboard_man ALL DEPENDS outboard.1)
install(FILES ${PROJECT_BINARY_DIR}/outboard.1 DESTINATION ${CMAKE_INSTALL_MANDIR}/man1)

# ---- The Debian package ----

if(PROJECT_IS_TOP_LEVEL)
    set(CPACK_GENERATOR DEB)
    set(CPACK_PRE_BUILD_SCRIPTS ${PROJECT_SOURCE_DIR}/cmake/before_packaging.cmake)
    set(CPACK_STRIP_FILES ON)
    set(CPACK_PACKAGE_CONTACT "The Outboard project")
    set(CPACK_PACKAGE_DESCRIPTION_SUMMARY "runs, checks and profiles native code on bare-metal cores")
    set(CPACK_PACKAGE_DESCRIPTION "A fast RISC-V simulator that counts cycles, with a compiler driver, a loader,\n"
                                  "a profiler and device libraries for accelerators and microcontrollers.")
    string(REPLACE ";" "" CPACK_PACKAGE_DESCRIPTION "${CPACK_PACKAGE_DESCRIPTION}")
    set(CPACK_DEBIAN_FILE_NAME DEB-DEFAULT)
    set(CPACK_DEBIAN_PACKAGE_SHLIBDEPS ON)
    set(CPACK_DEBIAN_PACKAGE_GENERATE_SHLIBS ON)
    set(CPACK_DEBIAN_PACKAGE_DEPENDS "clang-19, lld-19, llvm-19, picolibc-riscv64-unknown-elf, gcc-riscv64-unknown-elf")
    set(CPACK_DEBIAN_PACKAGE_RECOMMENDS libstdc++-arm-none-eabi-dev)
    set(CPACK_DEBIAN_PACKAGE_SUGGESTS "gdb-multiarch, qemu-system-arm, gcc-arm-none-eabi, picolibc-arm-none-eabi"
                                      "qemu-system-mips, newlib-source, libgcc-12-dev-mips-cross"
                                      "libgcc-12-dev-mipsel-cross, xz-utils")
    string(REPLACE ";" ", " CPACK_DEBIAN_PACKAGE_SUGGESTS "${CPACK_DEBIAN_PACKAGE_SUGGESTS}")
    include(CPack)
endif()
