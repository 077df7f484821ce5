# cmake -DTOOL=OUTBOARD -DVERSION=X -P man.cmake writes outboard.1.
function(add_help heading)
    execute_process(COMMAND ${TOOL} ${ARGN} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
    set(help "${help}" PARENT_SCOPE)
    string(REPLACE "\\" "\\e" help "${help}")
    string(REPLACE "-" "\\-" help "${help}")
    string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" help "${help}")
    set(page "${page}${heading}\n.nf\n${help}.fi\n" PARENT_SCOPE)
endfunction()

set(page ".TH OUTBOARD 1 \"\" \"outboard ${VERSION}\"
.SH NAME
outboard \\- run, check and profile native code on a bare\\-metal core
")
add_help(".SH SYNOPSIS")
string(REGEX MATCHALL "\n  [a-z]+" commands "${help}")
string(APPEND page ".SH COMMANDS\n")
foreach(command ${commands})
    string(STRIP ${command} command)
    add_help(".SS ${command}" ${command})
endforeach()
file(WRITE outboard.1 "${page}.SH SEE ALSO\nThe manual and the examples are in share/doc/outboard, under the same prefix as the tool.\n")
