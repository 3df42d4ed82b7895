"""Methods in which a pixel's label depends on its neighbours."""
