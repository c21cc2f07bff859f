# The weft program: libweft, DuckDB and the command line.
set(bundled_duckdb ${PROJECT_SOURCE_DIR}/.deps/duckdb)
find_path(DUCKDB_INCLUDE_DIR duckdb.h PATHS ${bundled_duckdb})
find_library(DUCKDB_LIBRARY duckdb PATHS ${bundled_duckdb})
if(NOT DUCKDB_INCLUDE_DIR OR NOT DUCKDB_LIBRARY)
    message(FATAL_ERROR "DuckDB 1.4 was not found. Install it, run scripts/setup to fetch it, "
                        "or pass -DWEFT_BUILD_CLI=OFF to build the library alone.")
endif()
pkg_check_modules(PROGRAM_NEEDS REQUIRED IMPORTED_TARGET libedit)

include(Embed)
file(GLOB_RECURSE report_files CONFIGURE_DEPENDS src/reports/*.sql)
weft_embed(reports.c BUILT_IN_SQL ${report_files})

file(GLOB_RECURSE program_sources CONFIGURE_DEPENDS src/query/*.c src/reports/*.c src/cli/*.c)
add_executable(weft ${program_sources} ${PROJECT_BINARY_DIR}/reports.c)
target_include_directories(weft SYSTEM PRIVATE ${DUCKDB_INCLUDE_DIR})
target_link_libraries(weft PRIVATE weft_objects PkgConfig::PROGRAM_NEEDS ${DUCKDB_LIBRARY})

install(TARGETS weft)
if(DUCKDB_LIBRARY STREQUAL ${bundled_duckdb}/libduckdb.so)
    file(RELATIVE_PATH bin_to_lib ${CMAKE_INSTALL_FULL_BINDIR} ${CMAKE_INSTALL_FULL_LIBDIR})
    set_target_properties(weft PROPERTIES INSTALL_RPATH $ORIGIN/${bin_to_lib}/weft)
    install(FILES ${DUCKDB_LIBRARY} DESTINATION ${CMAKE_INSTALL_LIBDIR}/weft)
    install(FILES ${bundled_duckdb}/LICENSE TYPE DOC RENAME LICENSE.duckdb)
endif()
