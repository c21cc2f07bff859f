# Run with -P. Writes to OUTPUT the licence of each npm package that the pages in WEB depend on.
# The bundler's own list of inputs would miss those that a package has already bundled itself.
file(READ ${WEB}/package-lock.json lock)
string(REGEX REPLACE "[][;]" "" lock "${lock}") # these have a meaning in a CMake list
string(REGEX MATCHALL "\"node_modules/[^\"]+\": {[^{}]*" entries "${lock}")
list(FILTER entries EXCLUDE REGEX "\"dev\": true|^\"node_modules/(@esbuild/|esbuild\")")

set(notices "The weft program, and the report pages that it writes, include code from these.\n")
foreach(entry IN LISTS entries)
    string(REGEX REPLACE "^\"node_modules/([^\"]+)\".*" "\\1" name "${entry}")
    file(GLOB licence ${WEB}/node_modules/${name}/LICENSE*)
    if(NOT licence)
        message(FATAL_ERROR "The npm package ${name} has no licence file.")
    endif()
    file(READ ${licence} text)
    string(APPEND notices "\n== ${name} ==\n\n${text}\n")
endforeach()
file(WRITE ${OUTPUT} "${notices}")
