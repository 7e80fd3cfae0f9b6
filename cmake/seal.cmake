# culprit_seal(OUTPUT object OBJECTS object... SHOWS pattern... [LINKER_OPTIONS option...] [DEPENDS target...])
#
# Links the objects, and the parts of libstdc++ that they use, into one *sealed* object, whose only global symbols are those that
# match a pattern. It needs only the C library, whichever C++ library the program has, and never calls an operator new that the
# program has replaced.
function(culprit_seal)
  cmake_parse_arguments(PARSE_ARGV 0 arg "" OUTPUT "OBJECTS;SHOWS;LINKER_OPTIONS;DEPENDS")
  list(TRANSFORM arg_SHOWS PREPEND --keep-global-symbol=)
  list(TRANSFORM arg_LINKER_OPTIONS PREPEND -Wl,)
  # CMake lists a precompiled header among a target's objects.
  list(TRANSFORM arg_OBJECTS REPLACE "^.+$" "$<FILTER:\\0,INCLUDE,[.]o$>")
  set(joined ${arg_OUTPUT}.joined)
  add_custom_command(OUTPUT ${arg_OUTPUT}
    # libstdc++'s debug information is left out, since ld 2.34 cannot read DWARF 5.
    COMMAND ${CMAKE_CXX_COMPILER} -r -nostdlib -Wl,--force-group-allocation $<$<CONFIG:Release>:-Wl,--strip-debug>
            ${arg_LINKER_OPTIONS} ${arg_OBJECTS} -l:libstdc++.a -o ${joined}
    # A unique symbol cannot be made local, and a weak one can. libstdc++'s code for transactional memory is never called.
    COMMAND ${CMAKE_OBJCOPY} --wildcard --weaken-symbol=_Z* --weaken-symbol=_ITM_* ${joined}
    COMMAND ${CMAKE_OBJCOPY} --wildcard ${arg_SHOWS} ${joined} ${arg_OUTPUT}
    DEPENDS ${arg_DEPENDS} ${arg_OBJECTS}
    COMMAND_EXPAND_LISTS VERBATIM)
endfunction()
