# libtickwire.a: the shared library's objects, linked into one in which only the symbol map's names stay global.
# So nothing internal can clash with a name of the user's, and no LTO bytecode ties it to our compiler.
set(symbol_map ${PROJECT_SOURCE_DIR}/cmake/libtickwire.map)
set_property(DIRECTORY APPEND PROPERTY CMAKE_CONFIGURE_DEPENDS ${symbol_map})
set_property(TARGET tickwire_shared APPEND PROPERTY LINK_DEPENDS ${symbol_map})
file(STRINGS ${symbol_map} public_names REGEX "^ *tw_[a-z0-9_]+;$")
string(REGEX MATCHALL "tw_[a-z0-9_]+" public_names "${public_names}")
list(TRANSFORM public_names PREPEND --keep-global-symbol=)

if(TICKWIRE_LTO_COMPILE AND CMAKE_C_COMPILER_VERSION VERSION_LESS 9)
  set(finish_lto -fno-lto) # It cannot finish the optimiser's work in a partial link, so the ordinary code is used.
elseif(TICKWIRE_LTO_COMPILE)
  set(finish_lto ${TICKWIRE_LTO_FLAG} -flinker-output=nolto-rel)
endif()
add_custom_command(
  OUTPUT libtickwire.a
  COMMAND ${CMAKE_C_COMPILER} -r -nostdlib ${finish_lto} -o tickwire.o $<TARGET_OBJECTS:tickwire_shared>
          $<TARGET_FILE:tw_base>
  COMMAND ${CMAKE_OBJCOPY} ${public_names} --remove-section=.gnu.lto_* --remove-section=.gnu.debuglto_* tickwire.o
  COMMAND ${CMAKE_AR} rcsD libtickwire.a tickwire.o
  DEPENDS tickwire_shared tw_base ${symbol_map}
  BYPRODUCTS tickwire.o
  COMMAND_EXPAND_LISTS VERBATIM)
add_custom_target(tickwire_static ALL DEPENDS libtickwire.a)
