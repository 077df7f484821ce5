# cmake -DTOOL=OUTBOARD -DVERSION=X -P man.cmake writes outboard.1, from what --help says.
function(add_help heading)
    execute_process(COMMAND ${TOOL} ${ARGN} --help OUTPUT_VARIABLE help COMMAND_ERROR_IS_FATAL ANY)
    set(help "${help}" PARENT_SCOPE)
    set(text "\n${help}")
    string(REGEX REPLACE " \\\\\n +" " " text "${text}") # an example on two lines
    string(REPLACE "\\" "\\e" text "${text}")
    string(REPLACE "-" "\\-" text "${text}")
    string(REGEX REPLACE "\n([.'])" "\n\\\\&\\1" text "${text}")
    string(REGEX REPLACE "\n       (  )?([a-z])" "\n.br\n\\2" text "${text}") # a further usage or example
    string(REGEX REPLACE "\n    +" " " text "${text}")
    # What is still indented is a term, with its meaning after two spaces. A heading may follow.
    string(REGEX REPLACE "(\n  [^\n]*\n)([^ \n])" "\\1\n\\2" text "${text}")
    string(REGEX REPLACE "\n  (([^ \n]+ )*[^ \n]+)  +([^\n]*)" "\n.TP\n\\\\fB\\1\\\\fR\n\\\\&\\3" text "${text}")
    string(REGEX REPLACE "\n  ([^\n]*)" "\n.TP\n\\\\fB\\1\\\\fR" text "${text}")
    string(REPLACE "\n\n" "\n.PP\n" text "${text}")
    string(REPLACE "\n.PP\n.TP" "\n.TP" text "${text}")
    set(page "${page}${heading}${text}" PARENT_SCOPE)
endfunction()

set(page ".TH OUTBOARD 1 \"\" \"outboard ${VERSION}\"
.nh
.ad l
.SH NAME
outboard \\- run, check and profile native code on a bare\\-metal core
")
add_help(".SH DESCRIPTION")
string(REGEX MATCHALL "\n  [a-z]+" commands "${help}")
string(APPEND page ".SH COMMANDS\n")
foreach(command ${commands})
    string(STRIP ${command} command)
    add_help(".SS ${command}" ${command})
endforeach()
file(WRITE outboard.1 "${page}")
