"""What compiled kernels are made with. Nothing here knows the method."""
