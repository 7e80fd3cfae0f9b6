# The oldest system that culprit supports. test/portable builds programs with it.
name: culprit-oldest
channels:
  - conda-forge
  - nodefaults
dependencies:
  - sysroot_linux-64=2.28
  - gxx_impl_linux-64=9
  - binutils_impl_linux-64=2.34
  - libstdcxx-ng=9
