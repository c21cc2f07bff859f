# The libFuzzer programs. Needs clang.
set(fuzzed -fsanitize=fuzzer-no-link
           -fsanitize-coverage-ignorelist=${PROJECT_SOURCE_DIR}/fuzz/unguided.txt)
target_compile_options(weft_objects PRIVATE ${fuzzed})
target_compile_definitions(weft_objects PUBLIC FUZZING_BUILD_MODE_UNSAFE_FOR_PRODUCTION)

add_executable(fuzz-traces fuzz/traces.c fuzz/exercise.c)
target_link_libraries(fuzz-traces PRIVATE weft_objects -fsanitize=fuzzer)
