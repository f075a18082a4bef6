"""Reading PyG's containers. Kernels check no bounds, so nothing reaches them any other way."""
