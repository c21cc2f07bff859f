# find_package(weft) gives weft::weft, the shared library, and weft::static.
# The targets find the prefix from their file's path, which must not lead through /lib's symlink.
get_filename_component(weft_real_dir "${CMAKE_CURRENT_LIST_DIR}" REALPATH)
include("${weft_real_dir}/weftTargets.cmake")
