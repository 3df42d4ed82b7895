"""The manifest, and the readers, writer, samples and functions through which napari and scripts enter."""
