# A libFuzzer program for each format whose parser is weft's own. Needs clang.
target_compile_options(weft_objects PRIVATE -fsanitize=fuzzer-no-link)
foreach(format gem5 gem5-packet-text gem5-dep-text ctf perfetto chrome armnn phos)
    add_executable(fuzz-${format} fuzz/target.c fuzz/exercise.c)
    target_compile_definitions(fuzz-${format} PRIVATE FUZZED_FORMAT="${format}")
    target_link_libraries(fuzz-${format} PRIVATE weft_objects -fsanitize=fuzzer)
    list(APPEND fuzzers fuzz-${format})
endforeach()
add_custom_target(fuzzers DEPENDS ${fuzzers})
