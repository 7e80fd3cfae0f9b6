# Finds LLVM and Clang 22, and defines the targets culprit_llvm and culprit_clang.
#
# Both use the static libraries, so that the tool starts quickly and runs on machines without LLVM.

set(ZLIB_USE_STATIC_LIBS ON)
find_package(LLVM 22.1 CONFIG REQUIRED HINTS /usr/lib/llvm-22)
find_package(Clang CONFIG REQUIRED HINTS ${LLVM_INSTALL_PREFIX} NO_DEFAULT_PATH)

if(TARGET zstd::libzstd_static)
  get_target_property(needs LLVMSupport INTERFACE_LINK_LIBRARIES)
  list(TRANSFORM needs REPLACE libzstd_shared libzstd_static)
  set_property(TARGET LLVMSupport PROPERTY INTERFACE_LINK_LIBRARIES ${needs})
endif()

add_library(culprit_llvm INTERFACE)
target_include_directories(culprit_llvm SYSTEM INTERFACE ${LLVM_INCLUDE_DIRS})
target_link_libraries(culprit_llvm INTERFACE LLVMSupport Threads::Threads)
target_compile_options(culprit_llvm INTERFACE
  -ffunction-sections -fdata-sections
  $<$<NOT:$<BOOL:${LLVM_ENABLE_EH}>>:-fno-exceptions>
  $<$<NOT:$<BOOL:${LLVM_ENABLE_RTTI}>>:-fno-rtti>)
target_link_options(culprit_llvm INTERFACE LINKER:--gc-sections LINKER:--as-needed)

include(CheckLinkerFlag)
check_linker_flag(CXX -fuse-ld=lld CULPRIT_HAVE_LLD)
if(CULPRIT_HAVE_LLD)
  target_link_options(culprit_llvm INTERFACE -fuse-ld=lld)
endif()

# Distributions build Clang's static libraries against the shared libLLVM. Put its parts in its place.
set(llvm_parts
  LLVMFrontendOpenMP LLVMFrontendHLSL LLVMFrontendDriver LLVMWindowsDriver LLVMProfileData LLVMOption LLVMMCParser
  LLVMPlugins LLVMBitReader LLVMObject LLVMTargetParser LLVMSupport)
foreach(library IN LISTS CLANG_EXPORTED_TARGETS)
  if(NOT TARGET ${library})
    continue()
  endif()
  get_target_property(needs ${library} INTERFACE_LINK_LIBRARIES)
  if("LLVM" IN_LIST needs)
    list(REMOVE_ITEM needs LLVM)
    set_property(TARGET ${library} PROPERTY INTERFACE_LINK_LIBRARIES ${needs} ${llvm_parts})
  endif()
endforeach()

add_library(culprit_clang INTERFACE)
target_include_directories(culprit_clang SYSTEM INTERFACE ${CLANG_INCLUDE_DIRS})
target_link_libraries(culprit_clang INTERFACE clangTooling clangFrontend clangDriver clangAnalysis culprit_llvm)

# Clang's own headers, without those for other processors and languages.
set(clang_headers ${LLVM_LIBRARY_DIR}/clang/${LLVM_VERSION_MAJOR}/include)
if(NOT EXISTS ${clang_headers}/__clang_cuda_runtime_wrapper.h)
  message(FATAL_ERROR "Clang's own headers are not in ${clang_headers}. On Debian they are in libclang-common-22-dev.")
endif()
set(foreign "altivec|hexagon|hvx|riscv|sifive|andes|lasx|lsx|larch|msa|s390|vecintrin|velintrin|wasm|ppc_wrappers|hlsl")
if(NOT CMAKE_SYSTEM_PROCESSOR MATCHES "aarch64|arm")
  string(APPEND foreign "|arm")
endif()
file(COPY ${clang_headers}/ DESTINATION ${CULPRIT_STAGE}/lib/culprit/clang/include REGEX "/(${foreign})[^/]*$" EXCLUDE)
