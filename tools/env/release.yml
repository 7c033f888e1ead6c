# To make a release relocatable, and to test it as its users build against it.
channels: [conda-forge]
dependencies:
  - patchelf=0.19.2
  - cmake=4.4.4
  - make=4.4.1
  - pkg-config=0.29.2
