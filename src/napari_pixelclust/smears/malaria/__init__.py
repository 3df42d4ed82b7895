"""From a photograph of a thin blood film to parasitaemia. docs/malaria.md describes the steps."""
