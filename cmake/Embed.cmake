# Builds files into the program as an array of EmbeddedFile (src/base/embedded.h).
function(weft_embed output array)
    set(data "")
    set(rows "")
    set(index 0)
    foreach(file ${ARGN})
        get_filename_component(name ${file} NAME)
        string(APPEND data "EMBED(${array}_${index}, \"${file}\");\n")
        string(APPEND rows "    {\"${name}\", ${array}_${index}},\n")
        math(EXPR index "${index} + 1")
    endforeach()
    file(GENERATE OUTPUT ${PROJECT_BINARY_DIR}/${output} CONTENT
         "#include \"base/embedded.h\"\n${data}const EmbeddedFile ${array}[] = {\n${rows}    {0},\n};\n")
    # The assembler reads the files, so neither the compiler nor a compiler cache sees them change.
    set_source_files_properties(${PROJECT_BINARY_DIR}/${output} PROPERTIES OBJECT_DEPENDS "${ARGN}")
endfunction()
