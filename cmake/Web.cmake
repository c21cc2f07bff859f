# Bundles web/NAME/NAME.ts and .css into the build folder.
find_program(ESBUILD esbuild HINTS ${PROJECT_SOURCE_DIR}/web/node_modules/.bin)
if(NOT ESBUILD OR NOT EXISTS ${PROJECT_SOURCE_DIR}/web/node_modules/@observablehq/plot)
    message(FATAL_ERROR "The web pages' packages are missing. Run scripts/setup, or `npm ci` in web/.")
endif()

function(weft_bundle name)
    file(GLOB sources CONFIGURE_DEPENDS web/${name}/* web/shared/* web/package-lock.json)
    add_custom_command(
        OUTPUT ${PROJECT_BINARY_DIR}/web/${name}.js ${PROJECT_BINARY_DIR}/web/${name}.css
        COMMAND ${ESBUILD} ${name}/${name}.ts ${name}/${name}.css --bundle --minify --target=es2022
                --log-level=warning --outdir=${PROJECT_BINARY_DIR}/web ${ARGN}
        DEPENDS ${sources}
        WORKING_DIRECTORY ${PROJECT_SOURCE_DIR}/web
        VERBATIM)
endfunction()
