name: napari-pixelclust
