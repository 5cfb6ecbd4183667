# test_lab_*.py boot QEMU guests; the other files run on this host.
file(GLOB files CONFIGURE_DEPENDS test_*.py)
foreach(path IN LISTS files)
  if(path MATCHES "/test_lab_[^/]*$")
    tickwire_pytest(${path} lab)
  else()
    tickwire_pytest(${path} system)
  endif()
endforeach()
