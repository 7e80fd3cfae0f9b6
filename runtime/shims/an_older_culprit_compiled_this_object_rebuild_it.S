// Makes the link of an object from version 0.1 fail, with a message that says what to do. Such an object's kernels write records
// that this runtime cannot answer.
//
// A linker prints no text of our choosing, but it names the files that disagree about a symbol. So this file, whose name is the
// message, defines each symbol that only those objects use in a way that no reference can accept: as thread-local, which ld and
// gold refuse, and in a section that is discarded, which lld refuses.

  .section .tbss.culprit, "awTe", %nobits

  .macro refuse symbol
  .globl \symbol
  .hidden \symbol
  .type \symbol, %tls_object
\symbol:
  .zero 1
  .endm

  refuse _ZN7culprit2v111last_reportEv
  refuse _ZN7culprit2v112check_memoryEmNS0_15source_locationE
  refuse _ZN7culprit2v113assert_on_cpuEPKvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS0_15source_locationE
  refuse _ZN7culprit2v113assert_on_gpuEPKvRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS0_15source_locationE
  refuse _ZN7culprit2v115check_grid_sizeE4dim3NS0_15source_locationE
  refuse _ZN7culprit2v115describe_deviceB5cxx11Ei
  refuse _ZN7culprit2v116check_block_sizeE4dim3NS0_15source_locationE
  refuse _ZN7culprit2v116describe_pointerB5cxx11EPKv
  refuse _ZN7culprit2v15checkE9cudaErrorNS0_15source_locationE
  refuse _ZN7culprit2v15checkENS0_15source_locationE
  refuse _ZN7culprit2v17to_jsonB5cxx11ERKNS0_14failure_reportE
  refuse _ZN7culprit2v19configureERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE
  refuse _ZN7culprit6detail10after_callEiyb
  refuse _ZN7culprit6detail11pop_contextEv
  refuse _ZN7culprit6detail12abandon_callEj
  refuse _ZN7culprit6detail12after_launchEy
  refuse _ZN7culprit6detail12check_streamEP11CUstream_stNS_2v115source_locationE
  refuse _ZN7culprit6detail12push_contextERKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEE
  refuse _ZN7culprit6detail14check_argumentEbRKNSt7__cxx1112basic_stringIcSt11char_traitsIcESaIcEEENS_2v115source_locationE
  refuse _ZN7culprit6detail9open_callEv
  refuse culprit_runtime_missing_see_culprit_flags_link
  refuse culprit_v1_add_thrown_type

  .section .note.GNU-stack, "", %progbits
