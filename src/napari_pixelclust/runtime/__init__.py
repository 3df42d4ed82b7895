"""How kernels are compiled, and how work is shared among threads and Dask workers."""
