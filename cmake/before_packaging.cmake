# Without these tools, CPack would fail obscurely, or make a package that depends on no library.
find_program(FILE_TOOL file)
find_program(SHLIBDEPS_TOOL dpkg-shlibdeps)
if(NOT FILE_TOOL OR NOT SHLIBDEPS_TOOL)
    message(FATAL_ERROR "To make a .deb, install the packages file and dpkg-dev")
endif()
